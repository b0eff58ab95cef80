"""The ways in which a run can be unusual. Each gives every run a score, and has a share of the false alarms.

The shares and the prior deviations were chosen on the development half of the real runs in the benchmarks.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from pcdist.circuit.circuit import Floats, Integers
from pcdist.logs.history.calibration import tail_probabilities
from pcdist.logs.history.row_means import RowMeans
from pcdist.logs.history.summaries import CLEAR, Summaries, Summary
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import HypothesisKind

OF_LABELS = {hypotheses.MISSING, hypotheses.LABEL}
OF_ONE_COLUMN = OF_LABELS | {hypotheses.LEVEL}
OF_NUMBERS = {hypotheses.LEVEL, hypotheses.SPREAD, hypotheses.OFFSET, hypotheses.SCATTER, hypotheses.COUPLING}
OF_STATES = {hypotheses.NOVELTY}
"""Apart from the others, since one healthy run with a state of its own would hide all that they find."""
EPISODES_SHARE, LABELS_SHARE, NUMBERS_SHARE, STATES_SHARE = 0.1, 0.08, 0.12, 0.02

_PRIOR_DEVIATION, _EVENT_PRIOR = 0.25, 0.3
"""Of the logarithm of a healthy run's score: a sum of much evidence, and a single extreme."""
_WANDERING_PRIOR = 0.6
"""For the means of rows, where every column wanders between runs."""
_TAIL_FREEDOM = 10
"""Evidence is summed as under Student's t, or one glitch would decide everything."""
_LEAST_EVIDENCE = 0.1
"""Added before a logarithm, so that one very ordinary run does not widen the spread."""
_FURTHER_CAUSE = 0.02
"""The level at which a second column of a family is named."""
_HALF_BLAME = 8
"""The z-score that earns half of the blame that one way of being off can give."""
_SHAKEN = 0.3
"""The weight of what also happens to a column that only shakes with the faulty one."""
_FOCUS = 0.3
"""The weight of a run's strangest column, beside the mean of all."""


class Family(NamedTuple):
    share: float
    p_values: Floats
    """Of each run."""
    evidence: Floats
    """Runs by whatever it looks at, columns or hypotheses, on the scale of a z-score."""
    prior_deviation: float

    @property
    def standing_out(self) -> list[int]:
        """The strangest in the last run, and all that is clearly stranger than anything in a healthy one."""
        own = self.evidence[-1]
        strangest = np.repeat(self.evidence.max(axis=1, keepdims=True), len(own), axis=1)
        strangest[-1] = own
        p_values = tail_probabilities(strangest.clip(1), self.prior_deviation)[-1]
        return np.flatnonzero((own == own.max()) | (p_values < _FURTHER_CAUSE) & (own > CLEAR)).tolist()


def offsets(summaries: Summaries) -> Family:
    """Columns that are higher, lower or rougher than in like moments, through most of the run."""
    return _broad(0.24, summaries.offsets)


def shift(summaries: Summaries) -> Family:
    """One column that is off the course which the healthy runs take."""
    z = abs(summaries.shift.z)
    others = len(z) - 2 + (np.arange(len(z)) == len(z) - 1)
    # Its variance rests on the other runs alone, so it is Student's t. Their median has an error of its own.
    return _sharp(0.29, z, _PRIOR_DEVIATION, freedom=others - 1, scale=np.sqrt(1 + np.pi / 2 / others))


def sizes(summaries: Summaries) -> Family:
    """Columns that move more, or less, than the others account for."""
    return _broad(0.13, [summaries.offsets[-1], summaries.bursts[0]])


def one_column(summaries: Summaries) -> Family:
    """A level, a deviation or a pace that is far off, which a sum over many columns would drown."""
    return _sharp(0.08, np.max([abs(each.z) for each in summaries.plain], axis=0), _PRIOR_DEVIATION)


def events(summaries: Summaries) -> Family:
    """A stretch, a burst, a gap or a stuck value in one column."""
    return _sharp(0.11, np.max([each.z for each in summaries.events], axis=0), _EVENT_PRIOR)


OF_WINDOWS = (offsets, shift, sizes, one_column, events)


def length(summary: Summary) -> Family:
    return _sharp(0.01, abs(summary.z), _EVENT_PRIOR)


def row_means(means: RowMeans, kinds: Collection[HypothesisKind], share: float) -> Family:
    """Small shifts that hold in all rows, where the healthy runs agree closely."""
    # States wander with the levels that they are made of.
    wandering = means.wandering({*kinds} & OF_ONE_COLUMN or {hypotheses.LEVEL})
    prior = _PRIOR_DEVIATION + (_WANDERING_PRIOR - _PRIOR_DEVIATION) * wandering**2
    # One fault moves many of these scores. The plainest to tell is seldom the largest, so more must stand out.
    return _sharp(share, abs(means.z) * means.are(kinds), prior)._replace(prior_deviation=prior / 2)


def combined(families: Sequence[Family]) -> Floats:
    """Wilson's harmonic mean p-value of each run, with the first term of its correction for chance.

    Unlike Bonferroni's, it gains where families agree, and it is little affected by how they depend on each other.
    """
    shares, p_values = np.array([each.share for each in families]), np.array([each.p_values for each in families])
    mean = shares.sum() / (shares @ (1 / p_values.clip(1e-300)))
    return -np.expm1(-mean * (1 + mean * np.log(len(families) / mean)))


def blame(summaries: Summaries) -> Floats:
    """For each column of the last run, by the number of ways in which it is clearly off.

    No way counts for more than its weight, since the largest z-score only marks the steadiest column.
    """
    (_, deviation, step, pace), (like_moments, *roughness, straying, misfit) = summaries.plain, summaries.offsets
    own = [[summaries.shift, like_moments], [pace]]
    shared = [[deviation, step], roughness, [straying, misfit]]
    ways = [(1.0, np.max([each.z[-1].clip(0) for each in summaries.events], axis=0))]
    for weight, groups in ((1.0, own), (_SHAKEN, shared)):
        ways += [(weight, np.max([abs(each.z[-1]) for each in group], axis=0)) for group in groups]
    return np.sum([weight * z**2 / (z**2 + _HALF_BLAME**2) for weight, z in ways], axis=0)


def _broad(share: float, summaries: Sequence[Summary]) -> Family:
    """Many summaries that are a little off count for more than one that is far off."""
    evidence = _TAIL_FREEDOM * np.mean([np.log1p(each.z**2 / _TAIL_FREEDOM) for each in summaries], axis=0)
    columns = (~np.isnan(summaries[0].values)).sum(axis=1).clip(1)
    scores = (evidence.sum(axis=1) / columns) ** (1 - _FOCUS) * evidence.max(axis=1) ** _FOCUS
    p_values = tail_probabilities(scores + _LEAST_EVIDENCE, _PRIOR_DEVIATION)
    return Family(share, p_values, np.sqrt(evidence), _PRIOR_DEVIATION)


def _sharp(
    share: float, z: Floats, prior_deviation: float, freedom: Integers | float = np.inf, scale: Floats | float = 1
) -> Family:
    """By the summary that is furthest off. It is never taken for rarer than it is by chance among so many."""
    by_chance = 2 * z.any(axis=0).sum() * stdtr(freedom, -z.max(axis=1, initial=0) / scale)
    p_values = np.maximum(tail_probabilities(z.max(axis=1, initial=1), prior_deviation), by_chance.clip(0, 1))
    return Family(share, p_values, z, prior_deviation)
