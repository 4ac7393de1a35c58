"""The sparse features of positions and moves, which the value network and `ppo` both read."""
