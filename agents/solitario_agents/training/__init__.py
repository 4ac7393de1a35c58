"""`solitario-train`: the recipes of the shipped agents."""
