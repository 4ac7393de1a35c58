"""Envs pickled by release 0.1 name this class. `pickling.py` reads only its size."""


class Crew:
    def __init__(self, rows: int, threads: int) -> None:
        self.size = min(rows, threads)
