"""Certain bounds for overlapping mixtures in many variables. docs/methods.md has the arguments."""
