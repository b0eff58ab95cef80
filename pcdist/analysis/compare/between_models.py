"""The certain distance between two models, of which one or both are first learned from a table."""

import math
from dataclasses import replace

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.sides import check_scope, typed_like
from pcdist.analysis.retraining import Retraining, tables_to_learn
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit
from pcdist.computation import Computation, State
from pcdist.distance.exact import ExactL1
from pcdist.distance.options import ExactOptions, ScopeOptions
from pcdist.distance.result import Distance
from pcdist.errors import blaming
from pcdist.learn.keeper import Keeper, with_warnings_of
from pcdist.learn.learners import learning
from pcdist.learn.options import JptOptions, NygaOptions
from pcdist.logs.two_sample.design import permutation_design
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Noise
from pcdist.stages import Several, Stage, Stages
from pcdist.table.table import Table

_RESPLITS, _FEW_RESPLITS, _MANY_CELLS = 9, 3, 300_000
"""Each learns two more models, so slow learners and tables of this many cells get only the few."""
_NOISE_TOLERANCE, _NOISE_SECONDS = 0.005, 2.0
"""For each distance of the noise, which varies far more between splits than this."""


class BetweenModels(Stages[Comparison]):
    """Learns from each table, retrains for the noise, and measures. The time limit is for the last."""

    def __init__(
        self, p: Side, q: Side, options: CompareOptions, keeper: Keeper, work_limit_seconds: float
    ) -> None:
        self._options, self._keeper, self._work_limit = options, keeper, work_limit_seconds
        self._learner = options.learner or JptOptions()
        self._logs: LogPair | None = None
        if isinstance(p, Table) and isinstance(q, Table):
            self._logs = LogPair(p, q, options, options.group, as_written=True)
            names = self._logs.p.variable_index.keys() - self._logs.left_out
            p, q = tables_to_learn(self._logs, names, self._learner, options)
        elif isinstance(p, Table) and isinstance(q, Circuit):
            p = typed_like(q, p, options)
        elif isinstance(p, Circuit) and isinstance(q, Table):
            q = typed_like(p, q, options)
        sides = {"p": p, "q": q}
        self._given = {name: side for name, side in sides.items() if isinstance(side, Circuit)}
        self._tables = {name: side for name, side in sides.items() if isinstance(side, Table)}
        learners = [self._learning(side) for side in self._tables]
        check_scope(p, q, options)
        learned = Several(learners, dict, self._kept)
        stages = [Stage("learned", learned, 0.15), Stage("distance", self._exact, 0.4)]
        if sum(table.rows for table in self._tables.values()) > 1:
            stages.insert(1, Stage("noise", self._retraining, 0.45, lambda found: [each.l1 for each in found]))
        super().__init__(stages, self._comparison)

    def _comparison(self, distance: Distance, found: State) -> Comparison:
        ids = {side: circuit.id for side, circuit in self._given.items()}
        ids |= {side: learned["id"] for side, learned in found["learned"].items()}
        noise = Noise.of(found["noise"]) if "noise" in found else None
        if self._logs:
            left_out = self._logs.left_out
        else:
            (table,) = self._tables.values()
            left_out = dict(table.left_out)
        return Comparison(**dict(distance), **ids, noise=noise, left_out=left_out)

    def _learning(self, side: str) -> Computation[Circuit]:
        with blaming(f"In {side}"):
            return learning(self._learner, self._tables[side])

    def _kept(self, number: int, circuit: Circuit) -> tuple[str, State]:
        side = list(self._tables)[number]
        circuit = with_warnings_of(self._tables[side], circuit)
        self._keeper.keep(circuit, side)
        return side, {"id": circuit.id, "warnings": list(circuit.warnings)}

    def _retraining(self, _: State) -> Retraining:
        """The units of two tables are permuted, and those of a single one between its halves."""
        options = self._options
        if len(self._tables) == 2:
            p, q = self._tables.values()
        else:
            (table,) = self._tables.values()
            p, q = table.take(slice(table.rows // 2)), table.take(slice(table.rows // 2, None))
        logs = self._logs or LogPair(p, q, ScopeOptions(variables=list(p.variable_index)))
        units = permutation_design(logs, options.significance, options.block_length).views[0].of_row
        is_quick = (
            isinstance(self._learner, JptOptions | NygaOptions) and p.values.size + q.values.size < _MANY_CELLS
        )
        seconds = min(_NOISE_SECONDS, (options.time_limit or math.inf) / 20)
        exact = ExactOptions(
            variables=options.variables, given=options.given, tolerance=_NOISE_TOLERANCE, time_limit=seconds
        )
        numbers = range(1, 1 + (_RESPLITS if is_quick else _FEW_RESPLITS))
        return Retraining((p, q), units, self._learner, exact, numbers, options.seed or 0)

    def _exact(self, found: State) -> ExactL1:
        """A kept circuit has the warnings of whichever table gave it first, so they come from the state."""
        circuits = self._given | {
            side: replace(self._keeper.circuit(learned["id"]), warnings=tuple(learned["warnings"]))
            for side, learned in found["learned"].items()
        }
        return ExactL1(circuits["p"], circuits["q"], self._options, work_limit_seconds=self._work_limit)
