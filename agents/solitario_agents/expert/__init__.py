"""`expert`: a learned value, with search between draws. Built on the engine."""
