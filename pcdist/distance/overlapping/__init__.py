"""Certain bounds for overlapping mixtures in many variables. docs/general-methods.md has the arguments."""
