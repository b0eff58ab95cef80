"""A probe is one way in which two sources could differ, and the scores that would show it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]


class ProbeKind(NamedTuple):
    name: str
    share: float
    """Of the false alarms, in proportion, which all probes of this kind divide among themselves."""
    plainness: float
    """Where several probes show one change, this weighs their strengths, so that the plainest words are used."""
    marginal: bool = True
    """It speaks of one column alone."""


MISSING = ProbeKind("missing", 1.0, 1.0)
LEVEL = ProbeKind("level", 3.0, 1.0)
SPREAD = ProbeKind("spread", 1.5, 0.9)
SHAPE = ProbeKind("shape", 5.0, 0.7)
FINE_SHAPE = ProbeKind("fine shape", 0.5, 0.6)
VALUE = ProbeKind("value", 0.7, 0.95)
TAIL = ProbeKind("tail", 0.5, 0.8)
SPIKES = ProbeKind("spikes", 2.0, 0.5)
LABEL = ProbeKind("label", 2.5, 1.0)
LABELS = ProbeKind("labels", 2.5, 0.9)
OFFSET = ProbeKind("offset", 2.0, 0.8, marginal=False)
SCATTER = ProbeKind("scatter", 1.0, 0.6, marginal=False)
GAIN = ProbeKind("gain", 0.7, 0.6, marginal=False)
COUPLING = ProbeKind("coupling", 1.0, 0.7, marginal=False)
LOCAL_COUPLING = ProbeKind("local coupling", 0.5, 0.6, marginal=False)
PATTERN = ProbeKind("pattern", 7.0, 0.5, marginal=False)
NOVELTY = ProbeKind("novelty", 1.0, 0.85, marginal=False)
CLUSTER_WIDTH = ProbeKind("cluster width", 1.0, 0.75, marginal=False)
CLUSTER_SHARE = ProbeKind("cluster share", 0.5, 0.55, marginal=False)
DIFFUSE = ProbeKind("diffuse", 1.0, 0.4, marginal=False)


class Probe(NamedTuple):
    kind: ProbeKind
    columns: tuple[int, ...]
    scores: Sequence[int]
    detail: Any = None
    """What its words need: a range of values, a label, a cluster or a regression."""


def singles(
    kind: ProbeKind, columns: Sequence[tuple[int, ...]], first: int, details: Sequence[Any] = ()
) -> list[Probe]:
    """A probe for each of the scores from `first` on."""
    return [Probe(kind, each, (first + at,), details[at] if details else None) for at, each in enumerate(columns)]
