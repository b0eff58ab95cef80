"""Questions to one circuit.

pcdist.log_likelihood(circuit, [{"x": 0.3, "grasp": "top"}, {"x": 0.3}])
pcdist.probability(circuit, {"success": True}, given={"x": {"min": 0.2, "max": 0.4}})
pcdist.sample(circuit, 100, seed=0)
pcdist.mode(circuit).state
"""

import math

import numpy as np

from pcdist.bridge.coerce import CircuitLike, as_circuit
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.circuit.variables import Label
from pcdist.errors import InvalidQuery, LimitExceeded
from pcdist.queries.answers import Mode
from pcdist.queries.event_text import event_text
from pcdist.queries.events import EventLike, event_boxes
from pcdist.queries.maximum import most_likely_row
from pcdist.queries.restriction import Restrictor
from pcdist.queries.rows import RowsLike, decode_rows, encode_rows
from pcdist.queries.transforms import condition

MAX_NODE_VISITS = 2_000_000_000
"""A probability takes one pass over the circuit for each box of the event."""


def log_likelihood(circuit: CircuitLike, rows: RowsLike) -> Floats:
    """The natural log of the density or mass at each row.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> pcdist.log_likelihood(path("robot_before.json"), [{"grasp": "top"}, {"relative_x": 9}]).round(1).tolist()
    [-1.6, -inf]

    Parameters
    ----------
    circuit
        A `Circuit`, a path, or another library's model.
    rows
        A list of dicts, a data frame or an array. Variables that a row lacks are marginalised.

    Returns
    -------
    numpy.ndarray
        A value for each row, which is −inf outside the circuit's support.
    """
    circuit = as_circuit(circuit)
    return evaluate(circuit, encode_rows(circuit, rows))[1]


def probability(circuit: CircuitLike, event: EventLike, given: EventLike = None) -> float:
    """P(event | given). A single value of a continuous variable has the probability of its point mass.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> round(pcdist.probability(path("robot_before.json"), {"grasp": ["top", "left"]}), 1)
    0.4

    Parameters
    ----------
    circuit
        A `Circuit`, a path, or another library's model.
    event
        Maps each variable to a value, a list of values, or a range such as `{"min": 0, "max": 1}`. A list of such
        maps is their union.
    given
        An event to condition on.

    Returns
    -------
    float
        The probability.

    Raises
    ------
    InvalidQuery
        For an unknown variable or label, or if `given` is impossible.
    """
    circuit = _given(circuit, given)
    boxes = event_boxes(circuit, event)
    if len(boxes) * circuit.nodes > MAX_NODE_VISITS:
        raise LimitExceeded(
            f"The event has {len(boxes):,} parts, and a circuit of {circuit.nodes:,} nodes allows "
            f"{MAX_NODE_VISITS // circuit.nodes:,}. Ask for fewer at a time."
        )
    insides = map(Restrictor(circuit), boxes)
    return min(math.fsum(math.exp(each.log_weight[-1]) for each in insides if not each.densities[-1]), 1.0)


def sample(
    circuit: CircuitLike, count: int, seed: int | None = None, given: EventLike = None
) -> list[dict[str, Label]]:
    """Independent draws from a circuit.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> [row["grasp"] for row in pcdist.sample(path("robot_before.json"), 2, given={"grasp": "top"})]
    ['top', 'top']

    Parameters
    ----------
    circuit
        A `Circuit`, a path, or another library's model.
    count
        How many to draw.
    seed
        To repeat the draws.
    given
        An event to condition on.

    Returns
    -------
    list of dict
        Each draw maps the variables to their values.
    """
    for name, value in (("count", count), ("seed", 0 if seed is None else seed)):
        if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
            raise InvalidQuery(f"`{name}` must be a whole number from 0, not {value!r}.")
    circuit = _given(circuit, given)
    return decode_rows(circuit, sample_rows(circuit, count, np.random.default_rng(seed)))


def mode(circuit: CircuitLike, given: EventLike = None) -> Mode:
    """The most likely state of a deterministic circuit. Point masses outrank densities."""
    circuit = _given(circuit, given)
    row = most_likely_row(circuit)[np.newaxis]
    log = evaluate(circuit, row)[1][0]
    return Mode(state=decode_rows(circuit, row)[0], log_likelihood=log, condition=event_text(given))


def _given(circuit: CircuitLike, given: EventLike) -> Circuit:
    return as_circuit(circuit) if given is None else condition(circuit, given)
