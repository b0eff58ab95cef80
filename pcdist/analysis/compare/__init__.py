"""Comparing circuits or tables, as the command and /v1/compare do."""
