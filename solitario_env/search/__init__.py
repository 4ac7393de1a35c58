"""Search for a player who does not know the order of the stock."""
