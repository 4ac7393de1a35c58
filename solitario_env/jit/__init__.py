"""Tools for compiled code that know no card: Numba's decorators and cache, bits and SIMD."""
