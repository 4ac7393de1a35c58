"""A learned chance of winning, for the `expert` agent and for guiding the solver."""
