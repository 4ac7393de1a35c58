"""Search with all cards known, and game review."""
