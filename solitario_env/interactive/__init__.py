"""One play controller, and over it the window, the terminal and the notebook widgets."""
