"""The rows that a circuit rules out. It has no mass there, so L1 is at least twice their share."""

import numpy as np
from scipy.special import bdtrc, betaincinv

from pcdist.analysis.compare.comparison import CompareOptions, Comparison, Impossible
from pcdist.analysis.compare.sampled_pair import SampledPair
from pcdist.circuit.circuit import Floats, Integers
from pcdist.distance.monte_carlo.mean_interval import MeanInterval
from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import Axis, Cause, CausePlot
from pcdist.logs.causes.column_changes import ComparedColumn
from pcdist.logs.two_sample.design import Design
from pcdist.logs.two_sample.result import Found

_LISTED_ROWS = 100
_BLAMED_CELLS = 20_000
"""The evaluations that may go into finding the columns at fault."""
_ROUNDING_RISK = 0.01
"""Of the significance: for impossible rows that the rounding of the log could have made."""


def with_impossible_rows(
    comparison: Comparison, logs: SampledPair, design: Design, options: CompareOptions
) -> Comparison:
    is_out = logs.evaluated(logs.logged) == -np.inf
    rows, share, risk = np.flatnonzero(is_out), float(is_out.mean()), (1 - options.confidence) / 2
    # Rounding can take a row out of the circuit's support. It does that to the draws as often.
    rounded_out = int((logs.evaluated(logs.drawn) == -np.inf).sum()) if logs.is_rounded and len(rows) else 0
    p_value = bdtrc(len(rows) - 1, len(rows) + rounded_out, 0.5) / _ROUNDING_RISK if logs.is_rounded else 0.0
    is_proof = len(rows) > 0 and p_value <= options.significance
    lower = max(_least_share(is_out, logs, design, risk) - rounded_out / len(is_out), 0.0) if is_proof else 0.0
    columns = {name: share * own for name, own in _at_fault(logs, logs.logged[rows]).items()}
    numbers = logs.table_rows[rows[:_LISTED_ROWS]]
    numbers = logs.row_numbers[0][numbers] if logs.row_numbers else numbers
    impossible = Impossible(share=share, lower=lower, count=len(rows), rows=numbers.tolist(), columns=columns)
    fields: dict[str, object] = {"impossible": impossible, "circuit_side": logs.circuit_side}
    if is_proof:
        assert comparison.found
        l1, cause = max(comparison.l1, 2 * (share - rounded_out / len(is_out))), _cause(logs, impossible, p_value)
        lower, upper = max(comparison.lower, 2 * lower), min(comparison.found.upper + l1 - comparison.l1, 2)
        causes = [cause, *comparison.causes] if 4 * share > l1 else [*comparison.causes, cause]
        fields |= {"l1": max(l1, lower), "lower": lower, "found": Found(lower=lower, upper=upper)}
        fields |= {"change": "changed", "p_value": min(each.p_value for each in causes), "causes": causes}
    return comparison.model_copy(update=fields)


def _least_share(is_out: np.ndarray, logs: SampledPair, design: Design, risk: float) -> float:
    """By Clopper and Pearson for independent rows, and else by betting on the units' shares."""
    if design.kind == "rows" and design.trend_gap is None:
        return float(betaincinv(is_out.sum(), len(is_out) - is_out.sum() + 1, risk))
    units = design.views[0].units
    own = units.take(units.in_q == (logs.circuit_side == "p"))
    shares = np.bincount(own.unit, is_out[own.rows % len(is_out)]) / np.bincount(own.unit)
    interval = MeanInterval(0, 1, confidence=1 - 2 * risk, samples=len(shares))
    interval.add(np.random.default_rng(0).permutation(shares))
    return min(interval.lower, float(is_out.mean()))


def _at_fault(logs: SampledPair, rows: Floats) -> dict[str, float]:
    """For each column, the share of these rows in which it is impossible alone, the largest first.

    Where none is, those are at fault without which the row would be possible.
    """
    width = rows.shape[1]
    rows = rows[:: 1 + len(rows) * width // max(_BLAMED_CELLS, 5 * width)]
    blame, own = np.zeros(width), np.eye(width, dtype=bool)
    for batch in np.array_split(rows, 1 + rows.size * width // 2_000_000) if len(rows) else ():
        alone, without = (
            logs.evaluated(np.where(kept, batch[:, None], np.nan).reshape(-1, width)).reshape(batch.shape)
            == -np.inf
            for kept in (own, ~own)
        )
        blame += np.where(alone.any(axis=1, keepdims=True), alone, ~without).sum(axis=0)
    worst: Integers = np.argsort(-blame, kind="stable")[: np.count_nonzero(blame)]
    return {logs.circuit.variables[at].name: float(blame[at] / len(rows)) for at in worst}


def _cause(logs: SampledPair, impossible: Impossible, p_value: float) -> Cause:
    text, names = (
        f"the circuit rules out {phrases.percent(impossible.share)} of the rows",
        list(impossible.columns)[:3],
    )
    if not names:
        shares = [[1.0, 0.0], [1 - impossible.share, impossible.share]][:: 1 if logs.circuit_side == "p" else -1]
        plot = CausePlot(
            axes=[Axis(title="in the circuit", labels=["possible", "impossible"])], p=shares[0], q=shares[1]
        )
        names = [variable.name for variable in logs.variables[:3]]
        return Cause(variables=names, text=f"{text}, though no one column is to blame", p_value=p_value, plot=plot)
    column = [variable.name for variable in logs.variables].index(names[0])
    in_q = np.arange(2 * logs.p.rows) >= logs.p.rows
    plot = ComparedColumn(logs.variables[column], np.concatenate(logs.sides(column)), in_q).plot(0.0005)
    return Cause(
        variables=names, text=f"{text}, because of their {phrases.joined(names)}", p_value=p_value, plot=plot
    )
