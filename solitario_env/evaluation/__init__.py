"""Policies by name, the benchmark, intervals, and running many deals."""
