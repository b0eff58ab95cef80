"""Reads tables: delimited text, Parquet, and the frames and arrays of a Python program."""
