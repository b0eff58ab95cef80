"""Whether the source of a table has changed."""
