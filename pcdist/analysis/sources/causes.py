"""One fault moves many probes. This picks a probe for each fault, among those that survive the test."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
        prices = self._evidence.log_shares[:, 0]
        plainness = np.array([probe.kind.plainness for probe in self._battery.probes])
        merits = (self._evidence.of(self._in_q[None])[:, 0] - prices) * plainness + prices
        surviving = np.flatnonzero(p_values <= significance)
        faults: list[_Fault] = []
        for at in surviving[np.argsort(-merits[surviving], kind="stable")].tolist():
            probe = self._battery.probes[at]
            if self._repeats(probe, merits[at], faults):
                continue
            witness = self._witness(probe)
            if leader := self._explaining(witness, faults):
                if probe.kind.marginal and probe.columns[0] not in leader.columns:
                    leader.companions.append(probe.columns[0])
            elif len(faults) < MOST_CAUSES:
                faults.append(_Fault(probe, self._described(probe), float(p_values[at]), merits[at], witness, []))
        return [self._cause(fault) for fault in sorted(faults, key=lambda fault: fault.p_value)]

    def _repeats(self, probe: Probe, merit: float, faults: list[_Fault]) -> bool:
        """A column has one cause, and another for its gaps. A fault also upsets whatever is fitted around it."""
        if probe.kind.marginal:
            alike = (
                each for each in faults if (each.probe.kind is probes.MISSING) == (probe.kind is probes.MISSING)
            )
            return any(probe.columns[0] in each.columns for each in alike)
        related = set().union(*(self._battery.related[column] for column in probe.columns))
        near = [each for each in faults if not related.isdisjoint(each.columns)]
        if probe.kind is probes.OFFSET:
            return any(probe.columns[0] in each.columns or merit < each.merit / 3 for each in near)
        return bool(near)

    def _witness(self, probe: Probe) -> Floats:
        scores = self._evidence.scores[list(probe.scores)].astype(float)
        return (scores[:, self._in_q].mean(axis=1) - scores[:, ~self._in_q].mean(axis=1)) @ scores

    def _explaining(self, witness: Floats, faults: list[_Fault]) -> _Fault | None:
        """The fault that accounts for most of a witness's move, by how the two go together within each table."""
        if not faults or len(witness) < 10:
            return None
        both = np.array([witness, *(fault.witness for fault in faults)])
        p, q = (both[:, side].mean(axis=1, keepdims=True) for side in (~self._in_q, self._in_q))
        within = both - np.where(self._in_q, q, p)
        lengths = np.linalg.norm(within, axis=1, keepdims=True) + 1e-12
        within, moves = within / lengths, ((q - p) / lengths)[:, 0]
        linked = 1 + np.flatnonzero(abs(within[1:] @ within[0]) > min(3.5 / math.sqrt(len(witness)), 0.9))
        accounted = np.linalg.lstsq(within[linked].T, within[0], rcond=1e-3)[0] * moves[linked]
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
        return JointChanges(self._battery, self._units.take(self._units.sample(most, self._generator)))

    def _cause(self, fault: _Fault) -> Cause:
        columns, text, plot = fault.description
        own, others = (
            [self._battery.variables[column].name for column in each] for each in (columns, fault.companions)
        )
        text += f"; {phrases.joined(others)} changed with it" if others and len(own) == 1 else ""
        return Cause(variables=own + others, text=text, p_value=fault.p_value, plot=plot)
