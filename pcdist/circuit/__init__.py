"""Circuits: their parts, and how they are built, evaluated, sampled and paired."""
