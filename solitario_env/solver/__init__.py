"""Search with all cards known: the solver, its surveys and their files."""
