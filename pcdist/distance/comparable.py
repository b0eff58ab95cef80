"""The first step of every comparison."""

from collections.abc import Mapping, Sequence

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.align import align
from pcdist.circuit.circuit import Circuit
from pcdist.circuit.compact import compact
from pcdist.circuit.networks.common_order import in_common_order
from pcdist.circuit.renaming import renamed_circuit
from pcdist.errors import blaming
from pcdist.queries.events import EventLike, event_boxes, event_maps
from pcdist.queries.transforms import condition, marginal


def comparable(
    p: CircuitLike,
    q: CircuitLike,
    variables: Sequence[str] | None = None,
    given: EventLike = None,
    rename: Mapping[str, str] | None = None,
) -> tuple[Circuit, Circuit]:
    """Both circuits conditioned on `given`, marginalised to `variables`, compact and aligned.

    They need to share only the variables that the two arguments name. First of all, q is renamed.
    """
    pair = as_circuit(p), renamed_circuit(as_circuit(q), rename)
    if variables is None:
        pair = in_common_order(*pair)
    if given is not None:
        given = event_maps(given)
        if variables is not None:
            pair = _marginals(pair, [*variables, *(name for conditions in given for name in conditions)])
        # Once aligned, each circuit knows the other's labels.
        pair = _conditionals(align(*pair), given)
    if variables is not None:
        pair = _marginals(pair, variables)
    return align(compact(pair[0]), compact(pair[1]))


def _marginals(pair: tuple[Circuit, Circuit], names: Sequence[str]) -> tuple[Circuit, Circuit]:
    with blaming("In p"):
        p = marginal(pair[0], names)
    with blaming("In q"):
        return p, marginal(pair[1], names)


def _conditionals(pair: tuple[Circuit, Circuit], given: EventLike) -> tuple[Circuit, Circuit]:
    event_boxes(pair[0], given)  # A fault in the event itself is neither circuit's.
    with blaming("In p"):
        p = condition(pair[0], given)
    with blaming("In q"):
        return p, condition(pair[1], given)
