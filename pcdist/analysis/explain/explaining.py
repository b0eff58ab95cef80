"""Where two circuits differ: in which variables, in which regions, and how that looks."""

import time
from functools import cached_property
from typing import Unpack

import numpy as np

from pcdist import keywords
from pcdist.analysis.explain.bins import Mask
from pcdist.analysis.explain.conditions import describe, percentages, region_edges
from pcdist.analysis.explain.dependence import MOST_CONDITIONS, most_involved, on_grid
from pcdist.analysis.explain.explanation import DifferenceMap, ExplainOptions, Explanation, MapOptions, Region
from pcdist.analysis.explain.marginals import Marginals
from pcdist.analysis.explain.plots import map_over, overlay
from pcdist.analysis.explain.regions import RegionSearch
from pcdist.bridge.coerce import CircuitLike
from pcdist.circuit.circuit import Circuit, Floats
from pcdist.computation import Computation, Report, Round, Shard, State, run
from pcdist.distance.comparable import comparable
from pcdist.errors import InvalidQuery
from pcdist.queries.event_text import event_text
from pcdist.queries.inference import probability
from pcdist.runtime.base_models import spelt_out
from pcdist.table.table import listed

SMALLEST_SHARE = 0.02
"""A region whose score is below this share of the first one's is not worth reading."""


@spelt_out(ExplainOptions)
def explain(p: CircuitLike, q: CircuitLike, **options: Unpack[keywords.ExplainOptionsDict]) -> Explanation:
    """Where two circuits differ: in which variables, and in which regions.

    >>> import pcdist
    >>> from pcdist.examples import path
    >>> pcdist.explain(path("robot_before.json"), path("robot_after.json")).variables[0].variable
    'relative_x'

    Parameters
    ----------
    p, q
        The circuits: each a `Circuit`, a path, or another library's model.

    Returns
    -------
    Explanation
        Its `variables` and `regions` have the largest difference first. `map` is p − q over two variables.
    """
    return run(Explaining(p, q, ExplainOptions.checked(**options)))


@spelt_out(MapOptions)
def difference_map(p: CircuitLike, q: CircuitLike, **options: Unpack[keywords.MapOptionsDict]) -> DifferenceMap:
    """The map of `explain` alone, which is quick when `pair` is given."""
    checked = MapOptions.checked(**options)
    p, q = comparable(p, q, checked.variables, checked.given, checked.rename)
    if len(p.variables) < 2:
        raise InvalidQuery(f"A map needs two variables, but there is only {p.variables[0].name!r}.")
    marginals, pair = Marginals(p, q), _checked_pair(p, checked.pair)
    pair = pair or _ranking([sum(marginals[index].distance()) / 2 for index in range(len(p.variables))])
    found = map_over(marginals, pair[0], pair[1], checked.bins)
    return found.model_copy(update={"condition": event_text(checked.given)})


class Explaining(Computation[Explanation]):
    """One shard, which does the variables one by one and then the regions one by one."""

    def __init__(self, p: CircuitLike, q: CircuitLike, options: ExplainOptions) -> None:
        self._p, self._q = comparable(p, q, options.variables, options.given, options.rename)
        self._options, self._pair = options, _checked_pair(self._p, options.pair)

    def start(self) -> Round:
        return Round(shards=[Shard({"variables": [], "edges": [], "boxes": [], "scores": []})])

    def advance(self, state: State, seconds: float) -> Shard:
        deadline = time.perf_counter() + seconds
        state = {key: list(entries) for key, entries in state.items()}
        while not self._step(state):
            if time.perf_counter() >= deadline:
                return Shard(state)
        return Shard({"explanation": self._explanation(state).model_dump()}, finished=True)

    def gather(self, finished: Round) -> Round:
        return Round(finished.shards[0].state)

    def report(self, current: Round) -> Report[Explanation]:
        state = current.shards[0].state if current.shards else current.summary
        if "explanation" in state:
            return Report(1.0, Explanation(**state["explanation"]))
        regions = len(state["boxes"]) / (self._options.regions + 1)
        return Report((len(state["variables"]) / len(self._p.variables) + regions) / 2, None)

    @cached_property
    def _marginals(self) -> Marginals:
        return Marginals(self._p, self._q)

    def _step(self, state: State) -> bool:
        """Add a variable or a region to the state, or say that nothing is left to add."""
        if len(state["variables"]) < len(self._p.variables):
            marginals = self._marginals[len(state["variables"])]
            state["variables"].append(overlay(marginals, self._options.bins).model_dump())
            state["edges"].append(region_edges(marginals))
            return False
        if len(state["boxes"]) == self._options.regions:
            return True
        search = self._search(state)
        starts = search.starts([box > 0 for box in state["boxes"]])
        climbs = [search.climb(room, box, sign) for room, box in starts for sign in (1, -1)]
        score, box = max(climbs, key=lambda climb: climb[0], default=(0.0, np.zeros(0, np.bool_)))
        if score <= SMALLEST_SHARE * max(state["scores"], default=0.0):
            return True
        state["boxes"].append(box.astype(np.int8))
        state["scores"].append(score)
        return False

    def _search(self, state: State) -> RegionSearch:
        p, q, edges, conditions = self._p, self._q, state["edges"], self._options.conditions
        if p.covariances or q.covariances:
            linked = most_involved(p, q, [marginal["l1"] for marginal in state["variables"]])
            p, q = on_grid(p, edges, linked), on_grid(q, edges, linked)
            conditions = min(conditions, MOST_CONDITIONS)
        return RegionSearch(p, q, edges, conditions)

    def _explanation(self, state: State) -> Explanation:
        ranking = _ranking([marginal["l1"] for marginal in state["variables"]])
        search, pair = self._search(state), self._pair or ranking
        regions = [self._region(search, state["edges"], box > 0) for box in state["boxes"]]
        differences = np.array([region.difference for region in regions])
        return Explanation(
            variables=[state["variables"][index] for index in ranking],
            regions=sorted(regions, key=lambda region: (-round(abs(region.difference), 12), region.q > region.p)),
            explained_l1=min(np.abs(differences).sum() + abs(differences.sum()), 2.0),
            map=map_over(self._marginals, pair[0], pair[1], self._options.bins) if len(pair) > 1 else None,
            warnings=list(dict.fromkeys(self._p.warnings + self._q.warnings)),
            condition=event_text(self._options.given),
        )

    def _region(self, search: RegionSearch, edges: list[Floats], box: Mask) -> Region:
        event, texts = {}, []
        for index in search.conditions(box):
            variable = self._p.variables[index]
            event[variable.name], text = describe(self._marginals[index], edges[index], box[search.side(index)])
            texts.append(text)
        p, q = probability(self._p, event), probability(self._q, event)
        return Region(text=f"{', '.join(texts)}: {percentages(p, q)}", event=event, p=p, q=q, difference=p - q)


def _ranking(distances: list[float]) -> list[int]:
    """Rounding does not decide between equal distances: the order of the names does."""
    return np.argsort(-np.round(distances, 12), kind="stable").tolist()


def _checked_pair(circuit: Circuit, pair: list[str] | None) -> list[int]:
    for name in pair or ():
        if name not in circuit.variable_index:
            known = listed(list(circuit.variable_index))
            raise InvalidQuery(f"`pair` names {name!r}, which is none of the compared variables: {known}.")
    if pair and pair[0] == pair[1]:
        raise InvalidQuery(f"`pair` names {pair[0]!r} twice, but a map needs two different variables.")
    return [circuit.variable_index[name] for name in pair or ()]
