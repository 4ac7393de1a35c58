"""From a name, a file or a model to a policy, and the game that each was trained for."""
