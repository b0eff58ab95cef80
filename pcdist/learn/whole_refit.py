"""Refitting on all rows. Those that a circuit rules out get a tree, since left out they show in no distance."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Unpack

import numpy as np

from pcdist import keywords
from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.bridge.tables import TableLike, as_table
from pcdist.circuit.align import align
from pcdist.circuit.assembly import Node, assemble
from pcdist.circuit.circuit import SUM, Circuit, Floats
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.variables import Variable
from pcdist.computation import Computation, Report, run
from pcdist.learn.jpt.tree_growth import JptLearning
from pcdist.learn.options import JptOptions
from pcdist.learn.refit.options import RefitOptions
from pcdist.learn.refit.refitting import LEFT_OUT, Refit, Refitting
from pcdist.learn.refit.rows import circuit_rows, declared_kinds
from pcdist.runtime.base_models import spelt_out
from pcdist.stages import mapped
from pcdist.table.table import Table

_LEFT_OUT_SHARE, _LEFT_OUT_ROWS = 0.05, 2
"""So few stay out, and the nodes stay as they are. Any tree rules out some fresh rows, at its boxes' edges."""
_MOST_CELLS, _FEWEST_ROWS = 200_000, 500
"""The tree is learned in one step, so from a sample of about this size."""


@spelt_out(RefitOptions)
def refit(
    circuit: CircuitLike,
    data: TableLike,
    *,
    validation: TableLike | None = None,
    progress: Callable[[Report[Circuit]], None] | None = None,
    **options: Unpack[keywords.RefitOptionsDict],
) -> Circuit:
    """The same nodes with parameters from new rows, so that the two circuits differ only as the rows do.

    A deterministic circuit is fitted by counting. Any other runs EM from its present parameters.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> refitted = pcdist.refit(path("robot_before.json"), path("robot_after.csv"))
    >>> round(pcdist.probability(refitted, {"grasp": "top"}), 2)
    0.06

    Parameters
    ----------
    circuit
        A `Circuit`, a path, or another library's model.
    data
        The new rows. Missing cells are marginalised.
    validation
        Rows that decide when EM stops. By default, `data` does.
    progress
        Called now and then with a report of how far the work is.

    Returns
    -------
    Circuit
        Its `warnings` count the rows that the old nodes make impossible. If those are more than one in twenty, a
        tree is learned from them and added.
    """
    checked, old = RefitOptions.checked(**options), as_circuit(circuit)

    def read(source: TableLike) -> Table:
        return source if isinstance(source, Table) else as_table(source, kinds=declared_kinds(old))

    held = None if validation is None else read(validation)
    return run(mapped(refitting(old, read(data), held, checked), itemgetter(0)), progress)


def refitting(
    circuit: Circuit, train: Table, validation: Table | None, options: RefitOptions
) -> Computation[Refit]:
    return mapped(Refitting(circuit, train, validation, options), partial(_completed, train))


def _completed(train: Table, found: Refit) -> Refit:
    new, refitted = found
    if refitted.unexplained_rows <= max(_LEFT_OUT_SHARE * refitted.rows, _LEFT_OUT_ROWS):
        return new, refitted
    warnings = [warning.replace(LEFT_OUT, "so a tree was added for them") for warning in refitted.warnings]
    new = replace(_with_tree(new, train, refitted.unexplained_rows / refitted.rows), warnings=tuple(warnings))
    return new, refitted.model_copy(update={"circuit": new.id, "warnings": warnings})


def _with_tree(circuit: Circuit, table: Table, share: float) -> Circuit:
    """A mixture of the circuit with a tree, learned on this `share` of the table that it rules out."""
    rows = circuit_rows(circuit, table)
    generator, width = np.random.default_rng(0), len(circuit.variables)
    sample = generator.permutation(len(rows))[: int(max(_MOST_CELLS // width, _FEWEST_ROWS) / share)]
    sample = sample[evaluate(circuit, rows[sample])[1] == -np.inf]
    variables = [
        _with_new_labels(variable, table, sample, rows[sample, at])
        for at, variable in enumerate(circuit.variables)
    ]
    values = table.take(sample).rows_for(variables)
    for column, variable, known in zip(values.T, variables, table.rows_for(variables).T, strict=True):
        # The tree takes no gaps.
        known, gaps = known[np.isfinite(known)], ~np.isfinite(column)
        column[gaps] = (
            generator.choice(known[known >= 0] if variable.labels else known, gaps.sum()) if len(known) else 0
        )
        column[:] = column if variable.kind == "continuous" else np.rint(column)
    tree = run(JptLearning(Table(tuple(variables), values), JptOptions()))
    nodes: list[Node] = []
    roots = [_copied(part, nodes) for part in align(circuit, tree)]
    nodes.append(Node(SUM, roots, [1 - share, share]))
    return assemble(tree.variables, nodes, len(nodes) - 1)


def _with_new_labels(variable: Variable, table: Table, sample: np.ndarray, coded: Floats) -> Variable:
    if not variable.labels:
        return variable
    column = table.variable_index[variable.name]
    new = map(table.variables[column].decode, np.unique(table.values[sample[coded == -1], column]))
    return replace(variable, labels=(*variable.labels, *new))


def _copied(circuit: Circuit, nodes: list[Node]) -> int:
    """Appends its nodes, and gives its root."""
    first, graph = len(nodes), circuit.graph
    for node, (kind, variable) in enumerate(zip(graph.kind.tolist(), graph.variable.tolist(), strict=True)):
        children = [first + child for child in circuit.children(node)]
        nodes.append(
            Node(
                kind, children, circuit.weights(node), variable, circuit.leaf(node), circuit.covariances.get(node)
            )
        )
    return first + circuit.root
