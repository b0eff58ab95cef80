"""A hypothesis is one way in which two sources could differ, and the scores that would show it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]


class HypothesisKind(NamedTuple):
    name: str
    share: float
    """Of the false alarms, in proportion, which all hypotheses of this kind divide among themselves."""
    plainness: float
    """Where several hypotheses show one change, this weighs their statistics, so that the plainest speaks."""
    marginal: bool = True
    """It speaks of one column alone."""


MISSING = HypothesisKind("missing", 1.0, 1.0)
LEVEL = HypothesisKind("level", 3.0, 1.0)
SPREAD = HypothesisKind("spread", 1.5, 0.9)
SHAPE = HypothesisKind("shape", 5.0, 0.7)
FINE_SHAPE = HypothesisKind("fine shape", 0.5, 0.6)
VALUE = HypothesisKind("value", 0.7, 0.95)
TAIL = HypothesisKind("tail", 0.5, 0.8)
SPIKES = HypothesisKind("spikes", 2.0, 0.5)
LABEL = HypothesisKind("label", 2.5, 1.0)
LABELS = HypothesisKind("labels", 2.5, 0.9)
ORDER = HypothesisKind("order", 2.0, 0.4)
OFFSET = HypothesisKind("offset", 2.0, 0.8, marginal=False)
SCATTER = HypothesisKind("scatter", 1.0, 0.6, marginal=False)
GAIN = HypothesisKind("gain", 0.7, 0.6, marginal=False)
COUPLING = HypothesisKind("coupling", 1.0, 0.7, marginal=False)
LOCAL_COUPLING = HypothesisKind("local coupling", 0.5, 0.6, marginal=False)
PATTERN = HypothesisKind("pattern", 7.0, 0.5, marginal=False)
NOVELTY = HypothesisKind("novelty", 1.0, 0.85, marginal=False)
CLUSTER_WIDTH = HypothesisKind("cluster width", 1.0, 0.75, marginal=False)
CLUSTER_SHARE = HypothesisKind("cluster share", 0.5, 0.55, marginal=False)
DIFFUSE = HypothesisKind("diffuse", 1.0, 0.4, marginal=False)


class Hypothesis(NamedTuple):
    kind: HypothesisKind
    columns: tuple[int, ...]
    scores: Sequence[int]
    detail: Any = None
    """What its words need: a range of values, a label, a cluster or a regression."""


def singles(
    kind: HypothesisKind, columns: Sequence[tuple[int, ...]], first: int, details: Sequence[Any] = ()
) -> list[Hypothesis]:
    """A hypothesis for each of the scores from `first` on."""
    return [
        Hypothesis(kind, each, (first + at,), details[at] if details else None) for at, each in enumerate(columns)
    ]
