"""L1 from the ratio spectrum: how the mass that two circuits share is spread over r = log(p/q).

The overlap is the integral of min(p, q), and L1 = 2 − 2 × overlap. docs/methods.md has the arguments.
"""
