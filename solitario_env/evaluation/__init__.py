"""Policies by name, rollouts, statistics, reports, and surveys by the solver."""
