"""Draws a `Game` as text or as a picture. Holds no rule."""
