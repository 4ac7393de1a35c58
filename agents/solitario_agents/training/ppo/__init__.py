"""Training `ppo`, with sb3-contrib's MaskablePPO."""
