"""Types the tables of a comparison so that what is learned from them fits the other side."""

from dataclasses import replace

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.renaming import renaming_advice
from pcdist.circuit.variables import LARGEST_INTEGER, Variable
from pcdist.distance.comparable import comparable
from pcdist.distance.options import ScopeOptions
from pcdist.errors import IncompatibleCircuits, InvalidQuery, blaming
from pcdist.logs.two_sample.scope import for_side, named_in, stand_in
from pcdist.queries.events import event_boxes
from pcdist.queries.transforms import condition
from pcdist.table.schema import joint_schema, with_all_topics, with_spelling_of
from pcdist.table.table import Table, listed


def matched(p: Side, q: Side, options: CompareOptions) -> tuple[Side, Side]:
    """Both over the same names, a table without the clocks and ids that only it has."""
    if isinstance(p, Table) and isinstance(q, Table):
        p, q = with_all_topics([p, q], ("p", "q"))
    scope = _widened(options)
    p, q = (
        for_side(side, other, scope, options.group) if isinstance(side, Table) else side
        for side, other in ((p, q), (q, p))
    )
    shared = _shared_names(p, q, options)
    if unknown := [name for name in options.variables or () if name.casefold() not in shared]:
        raise InvalidQuery(
            f"The two sides do not both have {listed(unknown)}. They share {listed(sorted(shared))}."
        )
    return p, q


def aligned(p: Side, q: Side, options: CompareOptions) -> tuple[Side, Side]:
    """Both over the same variables, each with the other's labels. A table keeps all its rows."""
    scope = _widened(options)
    if not (isinstance(p, Circuit) and isinstance(q, Circuit)):
        p, q = matched(p, q, options)
    if isinstance(p, Table) and isinstance(q, Table):
        p, q = joint_schema([p, q], ("p", "q"))
        return p, q if options.learner else with_spelling_of(p, q)[0]
    if isinstance(p, Table) and isinstance(q, Circuit):
        p = typed_like(q, p, scope)
    elif isinstance(p, Circuit) and isinstance(q, Table):
        q = typed_like(p, q, scope)
    outlines = [side if isinstance(side, Circuit) else stand_in(side.variables) for side in (p, q)]
    # An unknown `by` or `outcome` gets its own message later.
    unknown = {options.by, options.outcome} - outlines[0].variable_index.keys()
    names = scope.variables and [name for name in named_in(scope) if name not in unknown]
    p, q = (
        circuit
        if isinstance(side, Circuit)
        else replace(side, variables=circuit.variables, values=side.rows_for(circuit.variables))
        for side, circuit in zip((p, q), comparable(outlines[0], outlines[1], names), strict=True)
    )
    return p, q


def _widened(options: CompareOptions) -> ScopeOptions:
    """With `by` and `outcome` among its `variables`, if it has any."""
    others = [name for name in (options.by, options.outcome) if name]
    return ScopeOptions(variables=options.variables and [*options.variables, *others], given=options.given)


def typed_like(circuit: Circuit, table: Table, options: ScopeOptions) -> Table:
    """A file cannot show that its 1 and 2 are lengths, or that its 1.0 and 2.0 are counts. The circuit does."""
    discrete = {each.name.casefold() for each in circuit.variables if each.kind != "continuous"}
    variables = tuple(
        Variable(each.name, "integer")
        if each.kind == "continuous" and each.name.casefold() in discrete and _is_whole(column)
        else each
        for each, column in zip(table.variables, table.values.T, strict=True)
    )
    outline = Table(circuit.variables, np.zeros((0, len(circuit.variables))))
    shared = _shared_names(circuit, table, options)
    return joint_schema([_narrowed(each, shared) for each in (outline, replace(table, variables=variables))])[1]


def check_scope(p: Side, q: Side, options: ScopeOptions) -> None:
    """Raises whatever can be said against the comparison before anything is learned."""
    circuits = (side if isinstance(side, Circuit) else stand_in(side.variables) for side in (p, q))
    pair = comparable(next(circuits), next(circuits), options.variables and named_in(options))
    if options.given is not None:
        event_boxes(pair[0], options.given)
        for name, side, circuit in zip("pq", (p, q), pair, strict=True):
            if isinstance(side, Circuit):
                with blaming(f"In {name}"):
                    condition(circuit, options.given)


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
    # A circuit sorts its names, which is the order of columns only if they are numbered.
    in_order = not shared and all(isinstance(side, Table) or "x1" in side.variable_index for side in (p, q))
    advice = renaming_advice(extras["p"], extras["q"], in_order=in_order)
    raise IncompatibleCircuits(
        f"The two sides are over different variables: {differences}. {advice}To compare what they share, `drop` "
        "the others, or name those in `variables`. The columns of a table without a header are x1, x2, …"
    )


def _narrowed(table: Table, shared: set[str]) -> Table:
    return table.select([name for name in table.variable_index if name.casefold() in shared])


def _is_whole(column: np.ndarray) -> bool:
    return bool(((column == np.rint(column)) & (np.abs(column) <= LARGEST_INTEGER)).all())
