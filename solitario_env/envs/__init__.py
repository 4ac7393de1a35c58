"""The Gymnasium env, the vector env and the SB3 adapter, all thin over the engine."""
