"""Plumbing that knows no card: checks, files, the console and parallel work."""
