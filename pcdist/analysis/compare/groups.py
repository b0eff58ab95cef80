"""`by`: each label on its own, with the worst one deciding."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.compare.one_sided import Presence, one_sided, presence
from pcdist.analysis.compare.sides import aligned
from pcdist.bridge.sides import Side
from pcdist.circuit.circuit import Circuit, Floats, Integers, point_variables
from pcdist.circuit.variables import Variable
from pcdist.computation import Call, Computation, State
from pcdist.errors import InvalidQuery
from pcdist.logs.causes import phrases
from pcdist.logs.causes.cause import Cause
from pcdist.logs.causes.plots import spelt
from pcdist.logs.two_sample.result import Found
from pcdist.logs.two_sample.selection import MOST_CAUSES
from pcdist.queries.transforms import condition
from pcdist.stages import Several
from pcdist.table.table import Table, listed

MOST_GROUPS = 200
"""Each label is a whole comparison, and has only its share of the false alarms."""
MISSING = "(missing)"
_VERDICTS = (None, "within", "undecided", "exceeds")
"""From best to worst."""

Measuring = Callable[[Side, Side, CompareOptions, list[Integers]], Computation[Comparison]]


def by_label(p: Side, q: Side, options: CompareOptions, measuring: Measuring) -> Computation[Comparison]:
    """The labels share the false alarms, the risk and the time limit equally."""
    sides = aligned(p, q, options)
    name = str(options.by)
    if name not in sides[0].variable_index:
        raise InvalidQuery(
            f"`by` must be a variable, but is {name!r}. There are {listed(list(sides[0].variable_index))}."
        )
    if name in (options.outcome, options.group):
        raise InvalidQuery(
            f"{name!r} cannot be both `by` and `{'group' if name == options.group else 'outcome'}`."
        )
    variable = sides[0].variables[sides[0].variable_index[name]]
    values = np.unique(np.concatenate([_values(side, variable) for side in sides]))
    if len(values) > MOST_GROUPS:
        raise InvalidQuery(
            f"`by` takes at most {MOST_GROUPS} labels, but {name!r} has {len(values):,}. Name one with fewer, "
            "or pick one label with `given`."
        )
    given = [presence(side, options.given, options) for side in sides]
    shown = {
        value: [_presence(side, variable, value, own) for side, own in zip(sides, given, strict=True)]
        for value in values.tolist()
    }
    shown = {value: both for value, both in shown.items() if any(each.share for each in both)}
    if not shown:
        raise InvalidQuery("`given` holds on neither side. For a continuous column, give a range.")
    shared = {
        "by": None,
        "significance": options.significance / len(shown),
        "confidence": 1 - (1 - options.confidence) / len(shown),
        "time_limit": options.time_limit and options.time_limit / len(shown),
    }
    own_options, labels = options.model_copy(update=shared), [_label(variable, value) for value in shown]

    def part(value: float, label: str) -> Computation[Comparison]:
        if lopsided := one_sided(shown[value], name, f"{name} = {phrases.short(label)}", own_options):
            return Call(lambda: lopsided)
        parts, numbers = list[Side](), []
        for side, typed in zip((p, q), sides, strict=True):
            if isinstance(side, Table) and isinstance(typed, Table):
                numbers.append(np.flatnonzero(_rows(typed, variable, value)))
                parts.append(side.take(numbers[-1]))
            else:
                assert isinstance(typed, Circuit)
                parts.append(condition(typed, {name: variable.decode(value)}))
        return measuring(parts[0], parts[1], own_options, numbers)

    # What is wrong with the question shows before any work is done.
    measuring(p, q, own_options, [])
    parts = [partial(part, value, label) for value, label in zip(shown, labels, strict=True)]
    return Several(parts, partial(_worst, labels=labels, options=options))


def _values(side: Side, variable: Variable) -> Floats:
    column = side.variable_index[variable.name]
    if isinstance(side, Table):
        return np.unique(side.values[:, column])
    if variable.kind == "continuous":
        raise InvalidQuery(
            f"`by` needs labels or whole numbers, but {variable.name!r} is continuous in a circuit."
        )
    return side.points.value[point_variables(side) == column]


def _label(variable: Variable, value: float) -> str:
    return MISSING if np.isnan(value) else spelt(variable, value)


def _rows(table: Table, variable: Variable, value: float) -> np.ndarray:
    column = table.values[:, table.variable_index[variable.name]]
    return np.isnan(column) if np.isnan(value) else column == value


def _presence(side: Side, variable: Variable, value: float, given: Presence) -> Presence:
    if isinstance(side, Table):
        return given.within(_rows(side, variable, value))
    if np.isnan(value) or not given.circuit:
        return Presence(0.0)
    return presence(given.circuit, {variable.name: variable.decode(value)}, CompareOptions())


def _worst(states: list[State], labels: list[str], options: CompareOptions) -> Comparison:
    def badness(result: Comparison) -> tuple[int, float, float]:
        outcome = result.outcome
        loss = (outcome.change or 0) * (-1 if outcome.better == "high" else 1) if outcome else result.lower
        return _VERDICTS.index(result.verdict), loss, result.l1

    results = list(map(Comparison.model_validate, states))
    groups = dict(sorted(zip(labels, results, strict=True), key=lambda group: badness(group[1]), reverse=True))
    worst, changes = next(iter(groups.values())), {result.change for result in results}
    p_values = [min(result.p_value * len(results), 1) for result in results if result.p_value is not None]
    found = [result.found for result in results if result.found]
    joined = {
        "by": options.by,
        "groups": groups,
        "only_in": None,
        "upper": max(result.upper for result in results),
        "confidence": worst.confidence and options.confidence,
        "converged": all(result.converged for result in results),
        "found": Found(lower=worst.lower, upper=max(each.upper for each in found)) if found else None,
        "change": next((change for change in ("changed", "undecided", "unchanged") if change in changes), None),
        "p_value": min(p_values, default=None),
        "causes": list(_causes(groups, str(options.by)))[:MOST_CAUSES],
        "left_out": {name: reason for result in results for name, reason in result.left_out.items()},
        "warnings": list(_warnings(groups, str(options.by)))[:MOST_CAUSES],
    }
    return worst.model_copy(update=joined)


def _causes(groups: dict[str, Comparison], by: str) -> Iterator[Cause]:
    for label, result in groups.items():
        for cause in result.causes:
            where = "" if by in cause.variables else f"for {by} = {phrases.short(label)}, "
            text = (
                f"{where[:-2]} and {cause.text[4:]}"
                if where and result.outcome and len(cause.variables) > 1
                else where + cause.text
            )
            variables, p_value = list(dict.fromkeys([*cause.variables, by])), min(cause.p_value * len(groups), 1)
            yield cause.model_copy(update={"text": text, "variables": variables, "p_value": p_value})


def _warnings(groups: dict[str, Comparison], by: str) -> Iterator[str]:
    for warning in dict.fromkeys(warning for result in groups.values() for warning in result.warnings):
        labels = [phrases.short(label) for label, result in groups.items() if warning in result.warnings]
        yield warning if len(labels) == len(groups) else f"For {by} = {phrases.joined(labels)}: {warning}"
