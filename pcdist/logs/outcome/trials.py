"""The trials of two logs: their conditions, their outcomes, and which of them depend on each other."""

import math

import numpy as np

from pcdist.circuit.circuit import Floats, Integers
from pcdist.circuit.variables import Variable
from pcdist.errors import InvalidQuery
from pcdist.logs.causes import phrases
from pcdist.logs.causes.column_changes import deviation
from pcdist.logs.causes.plots import spelt
from pcdist.logs.episodes import end_rows, episode_table
from pcdist.logs.outcome.adjustment import FEWEST_UNITS, Adjusted, Adjustment, Conditions, Mask, unseen
from pcdist.logs.outcome.judging import Judgement, judged
from pcdist.logs.outcome.measure import SHARE_MARGIN, measure_of
from pcdist.logs.outcome.result import OutcomeOptions
from pcdist.logs.trees import ranks_of
from pcdist.logs.two_sample.autocorrelation import autocorrelation_time
from pcdist.logs.two_sample.design import BLOCK_TIMES
from pcdist.logs.two_sample.pair import LogPair
from pcdist.logs.two_sample.result import Found, SourceOptions, UnitKind
from pcdist.table.table import listed

_MOST_CELLS, _FEWEST_ROWS = 1_000_000, 5000
"""Of each table."""
_FEWEST_BLOCKS = 8
"""Blocks are shortened until each side has this many, since the interval's width is estimated from them."""
_GIVEN_AWAY = 0.25
"""Of a share's variance. Conditions leave much to chance, so columns that leave less may be results."""


class Trials:
    """A trial is a row. In a log with episodes, it is an episode: its first row's conditions, and how it ended."""

    def __init__(self, logs: LogPair, options: OutcomeOptions, *, is_modelled: bool) -> None:
        """It raises for whatever is wrong with the question."""
        self._logs, name = logs, str(options.outcome)
        self._passing = self._passing_value(name)
        trials = [self._trials(side, name) for side in range(2)]
        self._rows = np.concatenate([rows for rows, _ in trials])
        before, after = (values for _, values in trials)
        variable = self._variable(name)
        self._measure = measure_of(variable, before, after, options)._replace(is_modelled=is_modelled)
        self._values = self._measure.of(np.concatenate([before, after]))
        self.left_out = dict(logs.left_out)
        self.unit_kind: UnitKind = "groups" if logs.episodes else "rows"
        self.units = int(np.isfinite(before).sum()), int(np.isfinite(after).sum())
        self.block_length: int | None = None

    def judged(self, options: SourceOptions, generator: np.random.Generator) -> Judgement:
        in_q, known = self._rows >= self._logs.p.rows, np.isfinite(self._values)
        most = max(_MOST_CELLS // max(len(self._logs.variables), 10), _FEWEST_ROWS)
        kept = known & (generator.random(len(known)) * np.array(self.units)[in_q * 1] < most)
        rows, values = self._rows[kept], self._values[kept]
        conditions = self._conditions(rows, values)
        new = unseen(conditions) if min(self.units) else {}
        seen = ~np.any([np.zeros(len(rows), bool), *new.values()], axis=0)
        of_q, covered = max(int(conditions.in_q.sum()), 1), conditions.take(seen)
        if np.bincount(covered.in_q, minlength=2).min() < FEWEST_UNITS:
            judgement = judged(covered, None, self._measure, 1 - covered.in_q.sum() / of_q, options)
        else:
            judgement = self._adjusted(covered, rows[seen], values[seen], of_q, options, generator)
        if self._passing is not None:
            variable = self._variable(self._measure.variable.name)
            judgement.warnings.append(
                f"{variable.name} = {spelt(variable, self._passing)} comes and goes within episodes, so an "
                "episode counts if any of its rows has it."
            )
        if (uncovered := judgement.outcome.uncovered) > SHARE_MARGIN:
            where = f", in {listed(list(new), 5)}" if new else ""
            judgement.warnings.append(
                f"{phrases.percent(uncovered)} of q has conditions that p never saw{where}, and is left out. "
                "If a column is no condition of the outcome, `drop` it."
            )
        # Outcomes that go missing may be the failures. An infinite one, such as a time, outweighs any margin.
        lost = [1 - count / max(side.sum(), 1) for count, side in zip(self.units, (~in_q, in_q), strict=True)]
        allowed = 0 if np.isinf(self._values).any() else SHARE_MARGIN
        if abs(lost[1] - lost[0]) > max(allowed, 3 * math.sqrt(max(lost) / max(min(self.units), 1))):
            subject = "The outcome is missing" if allowed else "The outcome is infinite or missing"
            judgement.warnings.append(
                f"{phrases.shares(subject, lost[0], lost[1], 'trials')}. Those are left out."
            )
            return judgement._replace(verdict="exceeds" if judgement.verdict == "exceeds" else "undecided")
        return judgement

    def _adjusted(
        self,
        conditions: Conditions,
        rows: Integers,
        values: Floats,
        of_q: int,
        options: SourceOptions,
        generator: np.random.Generator,
    ) -> Judgement:
        adjustment, in_q, is_share = Adjustment(conditions, generator), conditions.in_q, bool(self._measure.label)
        residuals, weights = adjustment.residuals(values), adjustment.weights
        unit = self._units(adjustment, rows, residuals, options.block_length)
        adjusted = Adjusted(values, residuals, weights, in_q, unit, float(is_share))
        judgement = judged(conditions, adjusted, self._measure, 1 - weights[in_q].sum() / of_q, options)
        judgement = self._with_plain_means(judgement, adjusted)
        if np.isin(unit[in_q], unit[~in_q]).any() and not is_share:
            return judgement._replace(l1=_paired_l1(values, unit, in_q) * bool(judgement.causes))
        # The gap on a learned event is the change of its sign, so the same adjustment serves.
        signs = adjustment.signs(values, residuals)
        if not (gap := Adjusted(signs, adjustment.residuals(signs), weights, in_q, unit, 2.0).effect()):
            return judgement
        lower, upper = gap.interval(1 - options.confidence)
        l1 = max(gap.change, 2 * is_share * abs(judgement.outcome.change or 0), 0) * (
            lower > 0 or bool(judgement.causes)
        )
        upper = max(upper, l1 + 2 * math.sqrt(1 / in_q.sum() + 1 / (~in_q).sum()))
        return judgement._replace(l1=min(l1, 2), found=Found(lower=min(max(lower, 0), 2), upper=min(upper, 2)))

    def _variable(self, name: str) -> Variable:
        known = self._logs.p.variable_index
        return self._logs.p.variables[known[name]] if name in known else Variable(name, "continuous")

    def _trials(self, side: int, name: str) -> tuple[Integers, Floats]:
        """The pool's row that holds each trial's conditions, and its outcome."""
        logs = self._logs
        table, start = (logs.p, logs.q)[side], logs.starts[side]
        rows = np.arange(table.rows)
        if logs.episodes:
            rows = end_rows(table, logs.episodes[side], logs.clock)[0]
            table = episode_table(table, logs.episodes[side], logs.clock)
        if name not in table.variable_index:
            raise InvalidQuery(f"The outcome {name!r} needs episodes, and for a duration a clock. Name a `group`.")
        chosen, values = logs.chosen[start + rows], table.values[:, table.variable_index[name]]
        if logs.episodes and self._passing is not None:
            happens = self._column(name, start + np.arange(len(logs.episodes[side]))) == self._passing
            values = np.where(np.bincount(logs.episodes[side], happens) > 0, self._passing, values)
        return start + rows[chosen], values[chosen]

    def _passing_value(self, name: str) -> float | None:
        """The rarer of two values, if it mostly comes and goes within an episode, as a lost grip does.

        The last row would not show it, so an episode has that outcome if any of its rows does.
        """
        logs = self._logs
        if not logs.episodes or name not in logs.p.variable_index:
            return None
        values = self._column(name, np.arange(logs.starts[-1]))
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if len(distinct) != 2:
            return None
        rare, having, at_an_end = float(distinct[counts.argmin()]), 0, 0
        for table, episode, own in zip(
            (logs.p, logs.q), logs.episodes, np.split(values, [logs.p.rows]), strict=True
        ):
            first, last = end_rows(table, episode, logs.clock)
            having += len(np.unique(episode[own == rare]))
            at_an_end += int(((own[first] == rare) | (own[last] == rare)).sum())
        return rare if 2 * at_an_end < having else None

    def _conditions(self, rows: Integers, outcomes: Floats) -> Conditions:
        """The compared columns, and an id that both tables share, as that of a scenario."""
        logs, in_q, variables, columns = self._logs, rows >= self._logs.p.rows, [], []
        compared = {variable.name for variable in logs.variables}
        for variable in logs.p.variables:
            if variable.name == self._measure.variable.name or not (variable.labels or variable.name in compared):
                continue
            values = self._column(variable.name, rows)
            if variable.name not in compared:
                if not self._is_shared_id(variable.name, values, in_q):
                    continue
                del self.left_out[variable.name]
            elif reason := _no_condition(variable, values, outcomes, in_q):
                self.left_out[variable.name] = reason
                continue
            variables.append(variable)
            columns.append(values)
        return Conditions(variables, np.reshape(columns, (len(columns), len(rows))), in_q)

    def _is_shared_id(self, name: str, values: Floats, in_q: Mask) -> bool:
        return bool(name in self.left_out and in_q.any() and np.isin(values[in_q], values[~in_q]).mean() >= 0.5)

    def _column(self, name: str, rows: Integers) -> Floats:
        p, q = self._logs.p, self._logs.q
        return np.concatenate([table.values[:, table.variable_index[name]] for table in (p, q)])[rows]

    def _units(self, adjustment: Adjustment, rows: Integers, residuals: Floats, length: int | None) -> Integers:
        """Paired trials; or blocks of trials, if what the conditions leave is autocorrelated; or single ones."""
        if adjustment.is_paired:
            return adjustment.strata
        in_q = rows >= self._logs.p.rows
        for name in sorted(self.left_out.keys() & self._logs.p.variable_index.keys() - {self._logs.clock}):
            distinct, number = np.unique(self._column(name, rows), return_inverse=True)
            if len(distinct) == in_q.sum() == (~in_q).sum() == len(np.unique(number[in_q])) and _go_together(
                *(residuals[side][np.argsort(number[side])] for side in (~in_q, in_q))
            ):
                return number
        counts = np.bincount(in_q)
        if length is None:
            # Each fold shifts equal residuals by a hair, which their ranks would take for a dependence.
            blurred = residuals + deviation(residuals) / 3 * np.random.default_rng(0).normal(size=len(residuals))
            time = autocorrelation_time(blurred[~in_q], blurred[in_q], symbolic=False)
            length = 1 if time == 1 else max(int(min(2 * BLOCK_TIMES * time, counts.min() / _FEWEST_BLOCKS)), 1)
        blocks = (counts // length).clip(1)
        if length > 1 and self.unit_kind == "rows":
            self.unit_kind, self.block_length, self.units = "blocks", length, tuple(blocks.tolist())
        p, q = (np.arange(count) * own // count for count, own in zip(counts, blocks, strict=True))
        return np.concatenate([p, blocks[0] + q])

    def _with_plain_means(self, judgement: Judgement, adjusted: Adjusted) -> Judgement:
        """A loss that the conditions account for is no loss, unless they may be its results."""
        outcome, values, in_q = judgement.outcome, adjusted.values, adjusted.in_q
        before, after = values[~in_q].mean(), values[in_q].mean()
        loss = before - after if outcome.better == "high" else after - before
        if judgement.verdict != "within" or loss <= outcome.margin:
            return judgement
        text = (
            f"Over all trials, the mean of {self._measure.subject} went from {before:.3g} to {after:.3g}, "
            "but the other columns account for that. If one is a result and no condition, `drop` it."
        )
        if outcome.label and adjusted.residuals[~in_q].var() < _GIVEN_AWAY * values[~in_q].var():
            text += " They predict nearly every trial, as a result would, so the verdict is left open."
            return judgement._replace(verdict="undecided", warnings=[text])
        return judgement._replace(warnings=[text])


def _paired_l1(values: Floats, unit: Integers, in_q: Mask) -> float:
    """Two draws whose distributions are 2t apart have an order whose mean sign is at most 1 − (1 − t)²."""
    _, of_p, of_q = np.intersect1d(unit[~in_q], unit[in_q], return_indices=True)
    return 2 - 2 * math.sqrt(1 - abs(np.sign(values[in_q][of_q] - values[~in_q][of_p]).mean()))


def _no_condition(variable: Variable, values: Floats, outcomes: Floats, in_q: Mask) -> str | None:
    """Holding such a column alike would leave nothing to compare."""
    present = np.isfinite(values)
    p, q = (np.unique(values[side & present]) for side in (~in_q, in_q))
    if len(p) == len(q) == 1 and p[0] != q[0]:
        return "tells the two tables apart, so it is no condition"
    if (ends := len(np.unique(outcomes))) < 2 or len(values) < 5 * FEWEST_UNITS:
        return None
    # A reason for failing gives the outcome away, and so does a reading that only a success has.
    kinds = np.nan_to_num(values, nan=-1) if variable.labels else present
    if (
        ends == 2
        and len(np.unique(kinds)) == len(np.unique(2 * kinds + (outcomes == outcomes[0]))) <= len(values) / 10
    ):
        return "gives the outcome away"
    first, second = ranks_of(np.array([values, outcomes]))
    return "gives the outcome away" if first.std() and abs(np.corrcoef(first, second)[0, 1]) > 0.9999 else None


def _go_together(p: Floats, q: Floats) -> bool:
    """Whether trials with one number are alike, beyond chance. Else the number only counts the rows."""
    first, second = ranks_of(np.array([p, q]))
    return bool(first.std() and second.std() and np.corrcoef(first, second)[0, 1] > 3 / math.sqrt(len(p)))
