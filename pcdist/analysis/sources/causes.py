"""One fault moves many probes. This picks a probe for each fault, among those that survive the test."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pcdist.analysis.sources import column_changes, phrases
from pcdist.analysis.sources.evidence import Evidence
from pcdist.analysis.sources.findings import Cause
from pcdist.analysis.sources.joint_changes import Description, JointChanges
from pcdist.analysis.sources.logs import Logs
from pcdist.analysis.sources.scores import probes
from pcdist.analysis.sources.scores.battery import Battery
from pcdist.analysis.sources.scores.probes import Probe, Singles
from pcdist.analysis.sources.units import Units
from pcdist.circuit.circuit import Floats

MOST_CAUSES = 12
_SAMPLED_CELLS = 400_000
_LINKED_ROWS = 0.1
"""Rows that depend on each other can give two residuals this correlation by chance."""


@dataclass
class _Fault:
    probe: Probe
    description: Description
    p_value: float
    merit: float
    witness: Floats
    """For each bundle, the probe's scores in the direction in which they moved."""
    companions: list[int]
    """Columns whose own change this fault accounts for."""

    @property
    def columns(self) -> list[int]:
        return self.description.columns + self.companions


class Causes:
    def __init__(
        self, logs: Logs, battery: Battery, evidence: Evidence, units: Units, generator: np.random.Generator
    ) -> None:
        self._logs, self._battery, self._evidence, self._units = logs, battery, evidence, units
        self._generator, self._in_q = generator, units.bundle_in_q

    def listed(self, p_values: Floats, significance: float) -> list[Cause]:
        """The strongest first. `p_values` are those of all probes."""
        merits, surviving = self._merits(), np.flatnonzero(p_values <= significance)
        faults: list[_Fault] = []
        for number in surviving[np.argsort(-merits[surviving], kind="stable")].tolist():
            probe, merit = self._battery.probes[number], merits[number]
            if self._repeats(probe, merit, faults):
                continue
            witness = self._witness(probe)
            if leader := self._explaining(witness, faults):
                if probe.kind.marginal and probe.columns[0] not in leader.columns:
                    leader.companions.append(probe.columns[0])
            elif len(faults) < MOST_CAUSES:
                faults.append(_Fault(probe, self._described(probe), float(p_values[number]), merit, witness, []))
        return [self._cause(fault) for fault in sorted(faults, key=lambda fault: fault.p_value)]

    def _merits(self) -> Floats:
        """Each probe's evidence, with its strength weighed by how plain its words are."""
        prices = self._evidence.log_shares[:, 0]
        plainness = np.array([probe.kind.plainness for probe in self._battery.probes])
        return (self._evidence.of_one(self._in_q) - prices) * plainness + prices

    def _repeats(self, probe: Probe, merit: float, faults: list[_Fault]) -> bool:
        """A column has one cause, and another for its gaps. A fault also upsets whatever is fitted around it."""
        if probe.kind.marginal:
            is_gap = probe.kind is probes.MISSING
            alike = [fault for fault in faults if (fault.probe.kind is probes.MISSING) == is_gap]
            return any(probe.columns[0] in fault.columns for fault in alike)
        related = set().union(*(self._battery.related[column] for column in probe.columns))
        near = [fault for fault in faults if not related.isdisjoint(fault.columns)]
        if probe.kind is probes.OFFSET:
            is_overshadowed = any(probe.columns[0] in fault.columns or merit < fault.merit / 3 for fault in near)
            return is_overshadowed or self._follows(probe, faults)
        return bool(near)

    def _follows(self, offset: Probe, faults: list[_Fault]) -> bool:
        """Whether other offsets account for most of this one, by how the residuals go together in the rows.

        A column that is off upsets the residuals of all that it helps to predict. Few bundles cannot show that.
        """
        others = [fault.probe for fault in faults if fault.probe.kind is probes.OFFSET]
        if not others:
            return False
        residuals = np.array([self._sampled_offsets[probe.scores[0]] for probe in (offset, *others)], float)
        return bool(_accounted(residuals, self._sample.in_q, _LINKED_ROWS).sum() > 1 / 2)

    def _witness(self, probe: Probe) -> Floats:
        scores = self._evidence.scores[list(probe.scores)].astype(float)
        return (scores[:, self._in_q].mean(axis=1) - scores[:, ~self._in_q].mean(axis=1)) @ scores

    def _explaining(self, witness: Floats, faults: list[_Fault]) -> _Fault | None:
        """The fault that accounts for most of a witness's move, by how the two go together within each table."""
        if not faults or len(witness) < 10:
            return None
        shares = _accounted(np.array([witness, *(fault.witness for fault in faults)]), self._in_q)
        return faults[shares.argmax()] if shares.sum() > 1 / 3 else None

    def _described(self, probe: Probe) -> Description:
        if not probe.kind.marginal:
            return self._joint.described(probe)
        column, rows = probe.columns[0], np.flatnonzero(self._logs.chosen)
        values = self._logs.rows(rows, self._battery.columns[[column]])[0]
        whole = column_changes.Column(self._battery.variables[column], values, rows >= self._units.first_of_q)
        return Description([column], *column_changes.described(probe, whole))

    @cached_property
    def _sample(self) -> Units:
        return self._units.thinned(max(_SAMPLED_CELLS // len(self._battery.columns), 500), self._generator)

    @cached_property
    def _sampled_offsets(self) -> dict[int, Singles]:
        """The residuals of the sample's rows, by their score's number."""
        wanted = sorted(probe.scores[0] for probe in self._battery.probes if probe.kind is probes.OFFSET)
        return dict(zip(wanted, self._battery.scores(self._sample.rows, np.array(wanted)), strict=True))

    @cached_property
    def _joint(self) -> JointChanges:
        return JointChanges(self._battery, self._sample)

    def _cause(self, fault: _Fault) -> Cause:
        columns, text, plot = fault.description
        own = [self._battery.variables[column].name for column in columns]
        others = [self._battery.variables[column].name for column in fault.companions]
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
    chance = min(max(3.5 / math.sqrt(len(in_q)), least_correlation), 0.9)
    is_linked = abs(within[1:] @ within[0]) > chance
    slopes = np.zeros(len(is_linked))
    slopes[is_linked] = np.linalg.lstsq(within[1:][is_linked].T, within[0], rcond=1e-3)[0]
    return slopes * moves[1:] / (moves[0] or math.inf)
