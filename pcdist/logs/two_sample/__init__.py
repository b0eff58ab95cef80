"""Whether the sources of two tables differ, by a permutation test, and by how much."""
