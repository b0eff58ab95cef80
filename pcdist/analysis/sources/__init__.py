"""Whether the sources of two tables differ, by how much and in what, asked of the rows themselves."""
