"""SIMD vectors for Numba, of integers and of floats."""
