"""New parameters for any circuit, on the nodes that it has."""
