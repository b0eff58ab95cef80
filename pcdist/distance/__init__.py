"""Distances between circuits."""
