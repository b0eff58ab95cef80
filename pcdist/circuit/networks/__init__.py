"""Bayesian networks as circuits: compiling one, and compiling two again so that they pair up."""
