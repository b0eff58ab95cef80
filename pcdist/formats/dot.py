"""Writes a circuit for Graphviz: `dot -Tsvg circuit.dot > circuit.svg`."""

import math

from pcdist.circuit.circuit import LEAF, SUM, Circuit
from pcdist.circuit.leaves import LEFT_CLOSED, RIGHT_CLOSED, Interval
from pcdist.circuit.multivariate import marginal_leaves, normals

_MOST_PIECES = 6
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def write_dot(circuit: Circuit) -> str:
    lines = ["digraph circuit {", "  ordering=out;", "  node [shape=circle];"]
    for node in sorted(set(range(circuit.nodes)) - marginal_leaves(circuit), reverse=True):
        kind = circuit.graph.kind[node]
        if kind == LEAF or node in circuit.covariances:
            lines.append(f"  {node} [shape=box, label={_quoted(_leaf_lines(circuit, node))}];")
            continue
        lines.append(f'  {node} [label="{"+" if kind == SUM else "×"}"];')
        for child, weight in zip(circuit.children(node), circuit.weights(node), strict=True):
            lines.append(
                f'  {node} -> {child} [label="{weight:.3g}"];' if kind == SUM else f"  {node} -> {child};"
            )
    return "\n".join([*lines, "}\n"])


def _leaf_lines(circuit: Circuit, node: int) -> list[str]:
    if normal := normals(circuit).get(node):
        return [", ".join(circuit.variables[index].name for index in normal.variables), "multivariate Gaussian"]
    variable, leaf = circuit.variables[circuit.graph.variable[node]], circuit.leaf(node)
    lines = [f"{variable.decode(value)}: {mass:.3g}" for value, mass in leaf.points[:_MOST_PIECES]]
    lines += [f"{_shape(piece)}: {piece.mass:.3g}" for piece in leaf.intervals[: _MOST_PIECES - len(lines)]]
    hidden = len(leaf.points) + len(leaf.intervals) - len(lines)
    return [variable.name, *lines, *([f"and {hidden} more"] if hidden else [])]


def _shape(piece: Interval) -> str:
    left, right = "[" if piece.closed & LEFT_CLOSED else "(", "]" if piece.closed & RIGHT_CLOSED else ")"
    stretch = f"{left}{piece.lower:.4g}, {piece.upper:.4g}{right}"
    if not piece.scale:
        return stretch
    gaussian = f"N({piece.location:.4g}, {piece.scale:.4g}²)"
    return gaussian if math.isinf(piece.lower) and math.isinf(piece.upper) else f"{gaussian} on {stretch}"


def _quoted(lines: list[str]) -> str:
    """Graphviz reads backslashes and entities in a label, and control characters break its output."""
    printable = ("".join(letter if letter.isprintable() else " " for letter in line) for line in lines)
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in printable) + '"'
