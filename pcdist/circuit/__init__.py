"""Circuits: their parts, properties, queries and transforms."""
