"""Types the tables of a comparison so that what is learned from them fits the other side."""

from dataclasses import replace

import numpy as np

from pcdist.bridge.sides import Side
from pcdist.circuit.builder import CircuitBuilder
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.variables import LARGEST_INTEGER, Variable
from pcdist.distance.comparable import comparable
from pcdist.distance.options import ScopeOptions
from pcdist.errors import IncompatibleCircuits, blaming
from pcdist.queries.events import event_boxes, event_maps
from pcdist.queries.transforms import condition
from pcdist.table.schema import joint_schema
from pcdist.table.table import Table, listed


def jointly_typed(p: Side, q: Side, options: ScopeOptions) -> tuple[Side, Side]:
    """Raises whatever can be said against the comparison before anything is learned."""
    shared = _shared_names(p, q, options)
    if isinstance(p, Table) and isinstance(q, Table):
        p, q = joint_schema([_narrowed(p, shared), _narrowed(q, shared)])
    elif isinstance(p, Table) and isinstance(q, Circuit):
        p = _typed_like(q, p, shared)
    elif isinstance(p, Circuit) and isinstance(q, Table):
        q = _typed_like(p, q, shared)
    _check_scope(p, q, options)
    return p, q


def _shared_names(p: Side, q: Side, options: ScopeOptions) -> set[str]:
    """In lower case, as `joint_schema` matches them."""
    left, right = ({name.casefold(): name for name in side.variable_index} for side in (p, q))
    shared = left.keys() & right.keys()
    if left.keys() == right.keys() or (shared and options.variables is not None):
        return shared
    extras = {
        "p": [left[key] for key in left if key not in shared],
        "q": [right[key] for key in right if key not in shared],
    }
    differences = "; ".join(f"only {side} has {listed(names)}" for side, names in extras.items() if names)
    raise IncompatibleCircuits(
        f"The two sides are over different variables: {differences}. Rename or `drop` those columns, or name the "
        "shared ones in `variables`. The columns of a table without a header are x1, x2, …"
    )


def _narrowed(table: Table, shared: set[str]) -> Table:
    return table.select([name for name in table.variable_index if name.casefold() in shared])


def _typed_like(circuit: Circuit, table: Table, shared: set[str]) -> Table:
    """A file cannot show that its 1 and 2 are lengths, or that its 1.0 and 2.0 are counts. The circuit does."""
    discrete = {each.name.casefold() for each in circuit.variables if each.kind != "continuous"}
    variables = tuple(
        Variable(each.name, "integer")
        if each.kind == "continuous" and each.name.casefold() in discrete and _is_whole(column)
        else each
        for each, column in zip(table.variables, table.values.T, strict=True)
    )
    outline = Table(circuit.variables, np.zeros((0, len(circuit.variables))))
    return joint_schema([_narrowed(each, shared) for each in (outline, replace(table, variables=variables))])[1]


def _is_whole(column: np.ndarray) -> bool:
    return bool(((column == np.rint(column)) & (np.abs(column) <= LARGEST_INTEGER)).all())


def _check_scope(p: Side, q: Side, options: ScopeOptions) -> None:
    events = [] if options.given is None else event_maps(options.given)
    names = options.variables and [*options.variables, *(name for event in events for name in event)]
    pair = comparable(_stand_in(p), _stand_in(q), names)
    if options.given is not None:
        event_boxes(pair[0], events)
        for name, side, circuit in zip("pq", (p, q), pair, strict=True):
            if isinstance(side, Circuit):
                with blaming(f"In {name}"):
                    condition(circuit, events)


def _stand_in(side: Side) -> Circuit:
    """Any circuit over a table's variables."""
    if isinstance(side, Circuit):
        return side
    builder = CircuitBuilder(side.variables)
    leaves = [
        builder.uniform(each.name, 0, 1)
        if each.kind == "continuous"
        else builder.discrete(each.name, {each.decode(0): 1.0})
        for each in side.variables
    ]
    return builder.build(builder.product(leaves))
