"""Checking a run against the healthy runs of its robot."""
