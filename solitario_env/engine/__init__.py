"""The rules again, on packed integers and compiled by Numba. Not public.

Compiled code checks nothing: every input passes through `packing` or a check in its caller.
"""
