"""Sample agents for Solitario, with their training and their weights."""
