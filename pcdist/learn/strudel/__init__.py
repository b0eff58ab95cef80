"""Strudel (Dang, Vergari and Van den Broeck 2020): structured-decomposable circuits over two-valued columns."""
