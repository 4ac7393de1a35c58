"""`ppo`: a network trained by MaskablePPO, which plays without search and without torch."""
