"""Puts a change into words and a plot."""
