"""The work of `pcdist compare`, in this process or by a service. Only what a question needs is imported."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.analysis.explain.explanation import ExplainOptions, Explanation
from pcdist.client.progress import on_terminal, progress_bar
from pcdist.distance.monte_carlo.models import MonteCarloOptions
from pcdist.distance.result import Distance
from pcdist.formats.tables.options import SideOptions
from pcdist.logs.two_sample.result import group_kinds
from pcdist_app.cli.work import run_with_bar

if TYPE_CHECKING:
    from pcdist.client import Client

Answer = tuple[Distance, Explanation | None]


@dataclass(frozen=True)
class Question:
    paths: tuple[Path, Path]
    label_hashes: tuple[Any, Any]
    table: SideOptions
    exact: CompareOptions
    sampling: MonteCarloOptions | None
    explained: bool

    def scope(self, compared: Comparison | None) -> dict[str, Any]:
        """For the explanation. Evidence that one side lacks leaves it nothing to show there."""
        return {
            "variables": self.exact.variables,
            "given": None if compared and compared.only_in else self.exact.given,
            "rename": compared.rename if compared else self.exact.rename,
        }

    @property
    def first_step(self) -> CompareOptions:
        """Before sampling, a comparison that ends at once serves to learn the circuits."""
        return self.exact.model_copy(update={"tolerance": 2.0}) if self.sampling else self.exact

    def answer(self, compared: Comparison | None, estimate: Callable[..., Distance]) -> Distance:
        """Sampling is between models, so it has no part in an answer about two sources."""
        if self.sampling is None:
            assert compared
            return compared
        if compared and (compared.found or compared.only_in):
            if not self.sampling.model_fields_set & {"samples", "estimator"}:
                return compared
            advice = "A table is compared by its rows. To sample a model of it, name a --learner."
            return compared.model_copy(update={"warnings": [*compared.warnings, advice]})
        sampled = estimate(**dict(self.sampling) | {"rename": self.scope(compared)["rename"]})
        return compared.model_copy(update=dict(sampled)) if compared and compared.noise else sampled


def answer_here(question: Question) -> Answer:
    from pcdist.bridge.sides import read_sides
    from pcdist.circuit.circuit import Circuit

    with progress_bar("Reading", shown=on_terminal()):
        p, q = read_sides(
            *question.paths,
            question.table,
            group_kinds(question.exact.group),
            question.label_hashes,
            question.exact.rename,
        )
    compared = None
    if not (question.sampling and isinstance(p, Circuit) and isinstance(q, Circuit)):
        from pcdist.analysis.compare.comparing import comparing
        from pcdist.learn.keeper import MemoryKeeper

        keeper = MemoryKeeper()
        with progress_bar("Preparing", shown=on_terminal()):
            work = comparing(p, q, question.first_step, keeper=keeper)
        compared = run_with_bar("Comparing", work)
        p, q = (
            side if isinstance(side, Circuit) else keeper.circuit(id)
            for side, id in ((p, compared.p), (q, compared.q))
        )

    def estimate(**options: Any) -> Distance:
        from pcdist.distance.monte_carlo.estimate import estimate_l1

        with progress_bar("Sampling", shown=on_terminal()):
            return estimate_l1(p, q, max_seconds=question.exact.time_limit, **options)

    distance = question.answer(compared, estimate)
    if not question.explained:
        return distance, None
    from pcdist.analysis.explain.explaining import Explaining

    return distance, run_with_bar(
        "Explaining", Explaining(p, q, ExplainOptions.checked(**question.scope(compared)))
    )


def answer_remotely(question: Question, client: "Client") -> Answer:
    options = dict(question.first_step) | dict(question.table)
    p_hashes, q_hashes = question.label_hashes
    compared = client.compare(*question.paths, p_label_hashes=p_hashes, q_label_hashes=q_hashes, **options)
    p, q = compared.p, compared.q
    distance = question.answer(compared, partial(client.estimate_l1, p, q))
    return distance, client.explain(p, q, **question.scope(compared)) if question.explained else None
