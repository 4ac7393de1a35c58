"""The observation: its fields, and encoding a position into them and back."""
