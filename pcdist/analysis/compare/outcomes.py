"""`outcome`: better or worse under the same conditions, for two logs, two circuits, or one of each."""

import secrets
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.sides import aligned
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Floats, point_variables
from pcdist.circuit.evaluation import evaluate
from pcdist.circuit.sampling import sample_rows
from pcdist.computation import Call
from pcdist.distance.monte_carlo.mean_interval import MeanInterval
from pcdist.distance.options import ScopeOptions
from pcdist.errors import InvalidQuery
from pcdist.logs.episodes import DURATION, LENGTH
from pcdist.logs.outcome.adjustment import Adjusted, Conditions
from pcdist.logs.outcome.judging import Judgement, judged
from pcdist.logs.outcome.measure import Measure, measure_of
from pcdist.logs.outcome.trials import Trials
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Found
from pcdist.queries.event_text import event_text
from pcdist.queries.transforms import condition, marginal
from pcdist.runtime.blas import serial_blas
from pcdist.table.table import Table, listed

_DRAWS, _DRAWN_CELLS, _FEWEST_DRAWS = 40_000, 1_000_000, 4000
"""From a circuit. These give a share to about half a point."""
_FEW_VALUES = 16
"""A circuit's outcome with no more values is summed over, not drawn."""


class ComparingOutcomes(Call[Comparison]):
    """The number of rows bounds its work."""

    def __init__(self, p: Side, q: Side, options: CompareOptions) -> None:
        super().__init__(self._seeded)
        self._options, name = options, str(options.outcome)
        self._work: Callable[[np.random.Generator], Comparison]
        if not (isinstance(p, Table) and isinstance(q, Table)):
            p, q = aligned(p, q, options)
        if name not in p.variable_index and (
            isinstance(p, Circuit) or isinstance(q, Circuit) or name not in (LENGTH, DURATION)
        ):
            raise InvalidQuery(
                f"`outcome` must be a variable, but is {name!r}. There are {listed(list(p.variable_index))}."
            )
        if isinstance(p, Circuit) and isinstance(q, Circuit) and (values := _few_values(p, q, name)) is not None:
            self._work = lambda generator: self._of_circuits(p, q, values, generator)
            self._measure(p, values, values)
            return
        tables = [
            _drawn(side, options, at) if isinstance(side, Circuit) else side for at, side in enumerate((p, q))
        ]
        # It is compared whatever it looks like.
        tables = [
            replace(table, declared=table.declared | table.variable_index.keys() & {name}) for table in tables
        ]
        names = options.variables and list({*options.variables, *(p.variable_index.keys() & {name})})
        logs = LogPair(tables[0], tables[1], ScopeOptions(variables=names, given=options.given), options.group)
        if is_modelled := isinstance(p, Circuit) or isinstance(q, Circuit):
            logs.episodes = None
        trials = Trials(logs, options, is_modelled=is_modelled)
        self._work = lambda generator: self._of_trials(trials, logs, generator)

    @serial_blas()
    def _seeded(self) -> Comparison:
        seed = secrets.randbits(53) if self._options.seed is None else self._options.seed
        return self._work(np.random.default_rng(seed)).model_copy(update={"seed": seed})

    def _of_trials(self, trials: Trials, logs: LogPair, generator: np.random.Generator) -> Comparison:
        comparison = self._comparison(trials.judged(self._options, generator), "rows")
        units = {"resplit_by": trials.unit_kind, "units": trials.units, "block_length": trials.block_length}
        warnings = [*logs.warnings, *comparison.warnings]
        return comparison.model_copy(
            update=units | {"left_out": trials.left_out, "empty": logs.empty, "warnings": warnings}
        )

    def _of_circuits(self, p: Circuit, q: Circuit, values: Floats, generator: np.random.Generator) -> Comparison:
        """Conditions are drawn from q, and both circuits give the outcome's exact distribution under each."""
        options, name = self._options, str(self._options.outcome)
        p, q = (_in_scope(side, options) for side in (p, q))
        column, rows = q.variable_index[name], sample_rows(q, _draws(q), generator)
        before, after = (_distributions(side, rows, column, values) for side in (p, q))
        measure = self._measure(q, generator.choice(values, 1000, p=_marginal(p, column, values)), values)
        covered = np.isfinite(before[0])
        before, after, rows = before[:, covered], after[:, covered], rows[covered]
        # Each draw is a paired trial, whose two outcomes are the circuits' means.
        means, in_q = measure.of(values) @ np.hstack([before, after]), np.repeat([False, True], len(rows))
        adjusted = Adjusted(
            means,
            means - np.tile(means[~in_q], 2),
            np.ones(len(means)),
            in_q,
            np.tile(np.arange(len(rows)), 2),
            float(np.ptp(measure.of(values))),
        )
        others = [variable for variable in q.variables if variable.name != name]
        conditions = Conditions(others, np.tile(np.delete(rows, column, axis=1).T, 2), in_q)
        judgement = judged(conditions, adjusted if len(rows) else None, measure, 1 - covered.mean(), options)
        if not len(rows):
            return self._comparison(judgement, "conditionals")
        interval = MeanInterval(0, 2, confidence=options.confidence, samples=len(rows))
        interval.add(abs(after - before).sum(axis=0).clip(0, 2))
        found = Found(lower=interval.lower, upper=interval.upper)
        comparison = self._comparison(judgement._replace(l1=interval.mean, found=found), "conditionals")
        return comparison.model_copy(update=dict(found) | {"samples": len(covered)})

    def _measure(self, circuit: Circuit, before: Floats, after: Floats) -> Measure:
        variable = circuit.variables[circuit.variable_index[str(self._options.outcome)]]
        return measure_of(variable, before, after, self._options)._replace(is_modelled=True)

    def _comparison(self, judgement: Judgement, method: str) -> Comparison:
        """`found` rests on estimated weights, so it gives no `lower` that would hold for any number of rows."""
        distance = {"lower": 0.0, "upper": 2.0, "guarantee": "statistical", "converged": True, "method": method}
        asked = {"confidence": self._options.confidence, "condition": event_text(self._options.given)}
        return Comparison.model_validate(judgement._asdict() | distance | asked | {"p": "", "q": ""})


def _few_values(p: Circuit, q: Circuit, name: str) -> Floats | None:
    column = p.variable_index[name]
    values = np.unique(np.concatenate([side.points.value[point_variables(side) == column] for side in (p, q)]))
    return values if p.variables[column].kind != "continuous" and len(values) <= _FEW_VALUES else None


def _in_scope(circuit: Circuit, options: CompareOptions) -> Circuit:
    circuit = circuit if options.given is None else condition(circuit, options.given)
    return marginal(circuit, [*options.variables, str(options.outcome)]) if options.variables else circuit


def _draws(circuit: Circuit) -> int:
    return min(_DRAWS, max(_DRAWN_CELLS // len(circuit.variables), _FEWEST_DRAWS))


def _drawn(circuit: Circuit, options: CompareOptions, side: int) -> Table:
    circuit = circuit if options.given is None else condition(circuit, options.given)
    rows = sample_rows(circuit, _draws(circuit), np.random.default_rng([options.seed or 0, side, _DRAWS]))
    return Table(circuit.variables, rows)


def _marginal(circuit: Circuit, column: int, values: Floats) -> Floats:
    return _distributions(circuit, np.full((1, len(circuit.variables)), np.nan), column, values)[:, 0]


def _distributions(circuit: Circuit, rows: Floats, column: int, values: Floats) -> Floats:
    """Values by rows: the chance of each, given the other columns. It is NaN where those are impossible."""
    is_outcome = np.arange(rows.shape[1]) == column
    hits, logs = np.array([evaluate(circuit, np.where(is_outcome, value, rows)) for value in values]).swapaxes(
        0, 1
    )
    # A point mass outranks any density.
    logs = np.where(hits == hits.max(axis=0), logs, -np.inf)
    with np.errstate(invalid="ignore"):
        weights = np.exp(logs - logs.max(axis=0))
    return weights / weights.sum(axis=0)
