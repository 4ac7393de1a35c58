"""Training runs, ours and the user's: their folders, their logs and their curves."""
