"""One fault moves many hypotheses. This picks a hypothesis for each fault, among those that survive the test."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pcdist.circuit.circuit import Floats
from pcdist.logs.causes import column_changes, order_changes, phrases
from pcdist.logs.causes.cause import Cause
from pcdist.logs.causes.joint_changes import Description, JointChanges
from pcdist.logs.episodes import LENGTH
from pcdist.logs.scores import hypotheses
from pcdist.logs.scores.hypotheses import Hypothesis, Singles
from pcdist.logs.scores.score_set import ScoreSet
from pcdist.logs.two_sample.pair import EpisodePair, LogPair
from pcdist.logs.two_sample.permutation import Statistics
from pcdist.logs.two_sample.units import Units

MOST_CAUSES = 12
_SAMPLED_CELLS = 400_000
_LINKED_ROWS = 0.1
"""Rows that depend on each other can give two residuals this correlation by chance."""


@dataclass
class _Fault:
    hypothesis: Hypothesis
    description: Description
    p_value: float
    merit: float
    witness: Floats
    """For each bundle, the hypothesis's scores in the direction in which they moved."""
    companions: list[int]
    """Columns whose own change this fault accounts for."""

    @property
    def columns(self) -> list[int]:
        return self.description.columns + self.companions


_ACCOUNTED_SHARE = 1 / 3
"""A move is folded into earlier causes that account for this much of it. No regression accounts for all."""
_STANDARD_ERRORS = 3.5
"""A correlation this far from 0 links two moves. Chance gives it in one of 2,000 pairs."""


class Causes:
    def __init__(
        self,
        logs: LogPair,
        score_set: ScoreSet,
        test_statistics: Statistics,
        units: Units,
        generator: np.random.Generator,
    ) -> None:
        self._logs, self._score_set, self._test_statistics, self._units = logs, score_set, test_statistics, units
        self._generator, self._in_q = generator, units.bundle_in_q

    def listed(self, p_values: Floats, significance: float) -> list[Cause]:
        """The strongest first. `p_values` are those of all hypotheses."""
        merits, surviving = self._merits(), np.flatnonzero(p_values <= significance)
        faults: list[_Fault] = []
        for number in surviving[np.argsort(-merits[surviving], kind="stable")].tolist():
            hypothesis, merit = self._score_set.hypotheses[number], merits[number]
            if self._repeats(hypothesis, merit, faults):
                continue
            witness = self._witness(hypothesis)
            if leader := self._same_gaps(hypothesis, witness, faults) or self._explaining(witness, faults):
                if hypothesis.kind.marginal and hypothesis.columns[0] not in leader.columns:
                    leader.companions.append(hypothesis.columns[0])
            elif len(faults) < MOST_CAUSES:
                faults.append(
                    _Fault(hypothesis, self._described(hypothesis), float(p_values[number]), merit, witness, [])
                )
        return [self._cause(fault) for fault in sorted(faults, key=lambda fault: fault.p_value)]

    def _merits(self) -> Floats:
        """Each hypothesis's statistic, weighed by how plain its words are."""
        penalties = self._test_statistics.log_shares[:, 0]
        plainness = np.array([hypothesis.kind.plainness for hypothesis in self._score_set.hypotheses])
        # An episode's length mostly follows its duration, which says more.
        names = [
            self._score_set.variables[hypothesis.columns[0]].name for hypothesis in self._score_set.hypotheses
        ]
        plainness[[name == LENGTH for name in names]] /= 2
        return (self._test_statistics.of_one(self._in_q) - penalties) * plainness + penalties

    def _repeats(self, hypothesis: Hypothesis, merit: float, faults: list[_Fault]) -> bool:
        """A column has one cause, and another for its gaps. A fault also upsets whatever is fitted around it."""
        if hypothesis.kind.marginal:
            is_gap = hypothesis.kind is hypotheses.MISSING
            alike = [fault for fault in faults if (fault.hypothesis.kind is hypotheses.MISSING) == is_gap]
            return any(hypothesis.columns[0] in fault.columns for fault in alike)
        related = set().union(*(self._score_set.related[column] for column in hypothesis.columns))
        near = [fault for fault in faults if not related.isdisjoint(fault.columns)]
        if hypothesis.kind is hypotheses.OFFSET:
            is_overshadowed = any(
                hypothesis.columns[0] in fault.columns or merit < fault.merit / 3 for fault in near
            )
            return is_overshadowed or self._follows(hypothesis, faults)
        return bool(near)

    def _follows(self, offset: Hypothesis, faults: list[_Fault]) -> bool:
        """Whether other offsets account for most of this one, by how the residuals go together in the rows.

        A column that is off upsets the residuals of all that it helps to predict. Few bundles cannot show that.
        """
        others = [fault.hypothesis for fault in faults if fault.hypothesis.kind is hypotheses.OFFSET]
        if not others:
            return False
        residuals = np.array(
            [self._sampled_offsets[hypothesis.scores[0]] for hypothesis in (offset, *others)], float
        )
        return bool(_accounted(residuals, self._sample.in_q, _LINKED_ROWS).sum() > 1 / 2)

    def _witness(self, hypothesis: Hypothesis) -> Floats:
        scores = self._test_statistics.scores[list(hypothesis.scores)].astype(float)
        return (scores[:, self._in_q].mean(axis=1) - scores[:, ~self._in_q].mean(axis=1)) @ scores

    def _same_gaps(self, hypothesis: Hypothesis, witness: Floats, faults: list[_Fault]) -> _Fault | None:
        """The columns of a dead sensor go missing together, and are one cause."""
        gaps = (fault for fault in faults if fault.hypothesis.kind is hypothesis.kind is hypotheses.MISSING)
        return next((fault for fault in gaps if np.allclose(fault.witness, witness, atol=1e-6)), None)

    def _explaining(self, witness: Floats, faults: list[_Fault]) -> _Fault | None:
        """The fault that accounts for most of a witness's move, by how the two go together within each table."""
        if not faults or len(witness) < 10:
            return None
        shares = _accounted(np.array([witness, *(fault.witness for fault in faults)]), self._in_q)
        return faults[shares.argmax()] if shares.sum() > _ACCOUNTED_SHARE else None

    def _described(self, hypothesis: Hypothesis) -> Description:
        if not hypothesis.kind.marginal:
            return self._joint.described(hypothesis)
        column, rows = hypothesis.columns[0], np.flatnonzero(self._logs.chosen)
        values = self._logs.rows(rows, self._score_set.columns[[column]])[0]
        variable, in_q = self._score_set.variables[column], rows >= self._units.first_of_q
        whole = column_changes.ComparedColumn(variable, values, in_q, self._logs.noun)
        if hypothesis.kind is hypotheses.ORDER:
            return Description([column], *order_changes.frequency(whole, self._logs.row_seconds))
        if isinstance(self._logs, EpisodePair):
            return Description([column], *order_changes.episodes(hypothesis, whole, *self._logs.time_unit))
        return Description([column], *column_changes.described(hypothesis, whole))

    @cached_property
    def _sample(self) -> Units:
        return self._units.thinned(max(_SAMPLED_CELLS // len(self._score_set.columns), 500), self._generator)

    @cached_property
    def _sampled_offsets(self) -> dict[int, Singles]:
        """The residuals of the sample's rows, by their score's number."""
        wanted = sorted(
            hypothesis.scores[0]
            for hypothesis in self._score_set.hypotheses
            if hypothesis.kind is hypotheses.OFFSET
        )
        return dict(zip(wanted, self._score_set.scores(self._sample.rows, np.array(wanted)), strict=True))

    @cached_property
    def _joint(self) -> JointChanges:
        return JointChanges(self._score_set, self._sample.rows, self._sample.in_q)

    def _cause(self, fault: _Fault) -> Cause:
        columns, text, plot = fault.description
        own = [self._score_set.variables[column].name for column in columns]
        others = [self._score_set.variables[column].name for column in fault.companions]
        if others and len(own) == 1:
            text += f"; {phrases.joined(others)} changed with it"
        return Cause(variables=own + others, text=text, p_value=fault.p_value, plot=plot)


def _accounted(series: Floats, in_q: NDArray[np.bool_], least_correlation: float = 0.0) -> Floats:
    """The share of the first series' move from p to q that each of the others' moves accounts for.

    That is by a regression within the tables, on those series whose correlation with the first is no chance.
    """
    p, q = (series[:, side].mean(axis=1, keepdims=True) for side in (~in_q, in_q))
    within = series - np.where(in_q, q, p)
    lengths = np.linalg.norm(within, axis=1, keepdims=True) + 1e-12
    within, moves = within / lengths, ((q - p) / lengths)[:, 0]
    chance = min(max(_STANDARD_ERRORS / math.sqrt(len(in_q)), least_correlation), 0.9)
    is_linked = abs(within[1:] @ within[0]) > chance
    slopes = np.zeros(len(is_linked))
    slopes[is_linked] = np.linalg.lstsq(within[1:][is_linked].T, within[0], rcond=1e-3)[0]
    return slopes * moves[1:] / (moves[0] or math.inf)
