"""Finds a binary tree over the variables that all the products of a circuit follow."""

from pcdist.circuit.circuit import LEAF, Circuit
from pcdist.errors import Unsupported


class Vtree:
    """Node v is the leaf of variable v. Inner nodes follow, children first; the root is last."""

    def __init__(self, circuit: Circuit) -> None:
        count = len(circuit.variables)
        self.children: dict[int, tuple[int, int]] = {}
        self.parent: dict[int, int] = {}
        self._variables = count
        scopes, orders = _scopes(circuit)
        top, size = list(range(count)), dict.fromkeys(range(count), 1)
        of_scope = {1 << variable: variable for variable in range(count)}
        # Smallest first: each scope must then be a union of whole trees that are already there.
        for scope in sorted(orders, key=int.bit_count):
            parts = list(dict.fromkeys(top[variable] for variable in orders[scope]))
            if sum(size[part] for part in parts) != len(orders[scope]):
                raise Unsupported(
                    "A PSDD is structured decomposable, but this circuit's products split the variables in "
                    "ways that no one vtree has. Use the format `pcdist`."
                )
            of_scope[scope] = node = self._joined(parts)
            size[node] = len(orders[scope])
            for variable in orders[scope]:
                top[variable] = node
        self.position = [of_scope[scope] for scope in scopes]
        """For each node of the circuit, the vtree node over the same variables."""

    def _joined(self, parts: list[int]) -> int:
        """A balanced tree, so that a wide product stays shallow."""
        if len(parts) == 1:
            return parts[0]
        left, right = self._joined(parts[: len(parts) // 2]), self._joined(parts[len(parts) // 2 :])
        node = self._variables + len(self.children)
        self.children[node] = left, right
        self.parent[left] = self.parent[right] = node
        return node


def _scopes(circuit: Circuit) -> tuple[list[int], dict[int, list[int]]]:
    """Each node's variables as bits, and for each such set its variables in the order of its first product."""
    scopes: list[int] = []
    orders: dict[int, list[int]] = {}
    known: dict[int, int] = {}
    for node, kind in enumerate(circuit.graph.kind.tolist()):
        if kind == LEAF:
            order = [int(circuit.graph.variable[node])]
            scope = 1 << order[0]
            orders.setdefault(scope, order)
        else:
            parts = dict.fromkeys(scopes[child] for child in circuit.children(node))
            if (scope := sum(parts)) not in orders:
                orders[scope] = [variable for part in parts for variable in orders[part]]
        scopes.append(known.setdefault(scope, scope))
    return scopes, orders
