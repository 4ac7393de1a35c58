"""Exact values with hidden cards: expectimax in whole numbers of stock orders."""
