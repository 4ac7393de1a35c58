"""Training the value network of `expert`, by temporal differences."""
