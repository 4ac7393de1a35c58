"""The rules as plain objects, with undo, notation and saved games."""
