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
from pcdist.analysis.sources.scores.probes import Probe
from pcdist.analysis.sources.units import Units
from pcdist.circuit.circuit import Floats

MOST_CAUSES = 12
_SAMPLED_CELLS = 400_000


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
            return any(probe.columns[0] in fault.columns or merit < fault.merit / 3 for fault in near)
        return bool(near)

    def _witness(self, probe: Probe) -> Floats:
        scores = self._evidence.scores[list(probe.scores)].astype(float)
        return (scores[:, self._in_q].mean(axis=1) - scores[:, ~self._in_q].mean(axis=1)) @ scores

    def _explaining(self, witness: Floats, faults: list[_Fault]) -> _Fault | None:
        """The fault that accounts for most of a witness's move, by how the two go together within each table."""
        if not faults or len(witness) < 10:
            return None
        within, moves = _within_and_moves(np.array([witness, *(fault.witness for fault in faults)]), self._in_q)
        chance = min(3.5 / math.sqrt(len(witness)), 0.9)
        linked = 1 + np.flatnonzero(abs(within[1:] @ within[0]) > chance)
        slopes = np.linalg.lstsq(within[linked].T, within[0], rcond=1e-3)[0]
        accounted = slopes * moves[linked]
        return faults[linked[accounted.argmax()] - 1] if accounted.sum() > moves[0] / 3 else None

    def _described(self, probe: Probe) -> Description:
        if not probe.kind.marginal:
            return self._joint.described(probe)
        column, rows = probe.columns[0], np.flatnonzero(self._logs.chosen)
        values = self._logs.rows(rows, self._battery.columns[[column]])[0]
        whole = column_changes.Column(self._battery.variables[column], values, rows >= self._units.first_of_q)
        return Description([column], *column_changes.described(probe, whole))

    @cached_property
    def _joint(self) -> JointChanges:
        most = max(_SAMPLED_CELLS // len(self._battery.columns), 500)
        return JointChanges(self._battery, self._units.thinned(most, self._generator))

    def _cause(self, fault: _Fault) -> Cause:
        columns, text, plot = fault.description
        own = [self._battery.variables[column].name for column in columns]
        others = [self._battery.variables[column].name for column in fault.companions]
        if others and len(own) == 1:
            text += f"; {phrases.joined(others)} changed with it"
        return Cause(variables=own + others, text=text, p_value=fault.p_value, plot=plot)


def _within_and_moves(series: Floats, in_q: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Each series less its own table's mean, scaled to length 1; and q's mean less p's, on that scale."""
    p, q = (series[:, side].mean(axis=1, keepdims=True) for side in (~in_q, in_q))
    within = series - np.where(in_q, q, p)
    lengths = np.linalg.norm(within, axis=1, keepdims=True) + 1e-12
    return within / lengths, ((q - p) / lengths)[:, 0]
