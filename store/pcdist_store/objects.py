"""The kinds of stored object. A new one is an `ObjectKind` here and a `Shelf` in the `Store`."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pcdist.circuit.circuit import Circuit, Graph, Intervals, Points
from pcdist.circuit.regression import RegressionCircuit
from pcdist.circuit.variables import Variable
from pcdist.computation import State
from pcdist.protocol.resources import CircuitDetails, DatasetDetails, RegressionCircuitDetails, Stored
from pcdist.queries.properties import properties
from pcdist.table.table import Table
from pcdist_store.shelf import ObjectKind

_DERIVED_FACTOR = 8
"""A circuit in use also holds its indexes and compact forms, which are several times its own size."""
_OVERHEAD_BYTES = 100_000
_DIGEST_BYTES = 1_000_000
"""Guesses at what any object and a digest take in memory. They only weigh a process's cache."""


def plain_variables(variables: Iterable[Variable]) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "kind": each.kind, "labels": each.labels, "hashed": each.hashed} for each in variables
    ]


def restored_variables(plain: list[dict[str, Any]]) -> tuple[Variable, ...]:
    return tuple(Variable(each["name"], each["kind"], tuple(each["labels"]), each["hashed"]) for each in plain)


CIRCUIT: ObjectKind[Circuit, CircuitDetails] = ObjectKind(
    "circuit",
    CircuitDetails,
    describe=lambda circuit: {
        "variables": plain_variables(circuit.variables),
        "nodes": circuit.nodes,
        "edges": circuit.edges,
        "properties": properties(circuit),
        "warnings": circuit.warnings,
    },
    to_plain=lambda circuit: {
        "variables": plain_variables(circuit.variables),
        "graph": circuit.graph._asdict(),
        "points": circuit.points._asdict(),
        "intervals": circuit.intervals._asdict(),
        "warnings": circuit.warnings,
        **({"covariances": circuit.covariances} if circuit.covariances else {}),
    },
    from_plain=lambda plain: Circuit(
        restored_variables(plain["variables"]),
        Graph(**plain["graph"]),
        Points(**plain["points"]),
        Intervals(**plain["intervals"]),
        tuple(plain["warnings"]),
        plain.get("covariances", {}),
    ),
    size=lambda circuit: (
        _OVERHEAD_BYTES + _DERIVED_FACTOR * sum(array.nbytes for array in circuit.arrays().values())
    ),
)

DATASET: ObjectKind[Table, DatasetDetails] = ObjectKind(
    "dataset",
    DatasetDetails,
    describe=lambda table: {
        "columns": plain_variables(table.variables),
        "rows": table.rows,
        "row_rate": table.row_rate,
        "warnings": table.warnings,
    },
    to_plain=lambda table: {
        "variables": plain_variables(table.variables),
        "values": table.values,
        "warnings": table.warnings,
        "left_out": dict(table.left_out),
        "declared": sorted(table.declared),
        "file_starts": table.file_starts,
        "first_gaps": dict(table.first_gaps),
        "times": table.times,
    },
    from_plain=lambda plain: Table(
        restored_variables(plain["variables"]),
        plain["values"],
        tuple(plain["warnings"]),
        plain.get("left_out", {}),
        frozenset(plain.get("declared", ())),
        tuple(plain.get("file_starts", ())),
        plain.get("first_gaps", {}),
        times=(times[0], times[1]) if (times := plain.get("times")) else None,
    ),
    size=lambda table: _OVERHEAD_BYTES + table.values.nbytes + 8 * table.rows,
)

REGRESSION_CIRCUIT: ObjectKind[RegressionCircuit, RegressionCircuitDetails] = ObjectKind(
    "regression-circuit",
    RegressionCircuitDetails,
    describe=lambda regression: {
        "variables": plain_variables(regression.variables),
        "nodes": regression.nodes,
        "outputs": regression.outputs,
    },
    to_plain=RegressionCircuit.to_state,
    from_plain=RegressionCircuit.from_state,
    size=lambda regression: (
        _OVERHEAD_BYTES + _DERIVED_FACTOR * (regression.elements.nbytes + regression.element_weights.nbytes)
    ),
)


class StoredDigest(NamedTuple):
    """What a check needs of a run. It is named after the dataset that it was made from."""

    id: str
    state: State


DIGEST: ObjectKind[StoredDigest, Stored] = ObjectKind(
    "digest",
    Stored,
    describe=lambda digest: {},
    to_plain=StoredDigest._asdict,
    from_plain=lambda plain: StoredDigest(**plain),
    size=lambda digest: _DIGEST_BYTES,
)
