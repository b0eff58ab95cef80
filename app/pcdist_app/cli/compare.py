from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pcdist.errors import InvalidInput
from pcdist.protocol.omission import without_none
from pcdist_app.cli import typed_text
from pcdist_app.cli.exits import verdict_status
from pcdist_app.cli.flags import (
    AsJson,
    LabelHashes,
    LearnerFlags,
    ScopeFlags,
    ServiceFlags,
    TableFlags,
    option,
)
from pcdist_app.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from pcdist.distance.monte_carlo.models import MonteCarloOptions

SAMPLING = "Monte Carlo (any of these asks for it)"

SideHashes = Annotated[str | None, option(None, "The same for this side alone.", "JSON|FILE")]


@dataclass
class SamplingFlags:
    monte_carlo: Annotated[bool, option(SAMPLING, "Estimate by sampling.", None, "--monte-carlo")] = False
    samples: Annotated[int | None, option(SAMPLING, "Draws from each side.", "N", show_default="10000")] = None
    estimator: Annotated[
        str | None, option(SAMPLING, "mixture, indicator or uniform.", "NAME", show_default="mixture")
    ] = None
    confidence: Annotated[float | None, option(SAMPLING, "Of the interval.", "C", show_default="0.95")] = None
    seed: Annotated[int | None, option(SAMPLING, "To repeat an estimate.", "N")] = None

    def options(self, **common: object) -> "MonteCarloOptions | None":
        from pcdist.distance.monte_carlo.models import MonteCarloOptions

        own = without_none(**vars(self))
        asked = own.pop("monte_carlo") or own
        return MonteCarloOptions.checked(**own, **common) if asked else None


def compare(
    p: Annotated[Path, typer.Argument(help="A circuit or a table, in any known format.", readable=False)],
    q: Annotated[Path, typer.Argument(help="The other one.", readable=False)],
    *,
    as_json: AsJson = False,
    threshold: Annotated[float | None, option(None, "Exit with 1 if L1, from 0 to 2, is above this.", "T")] = None,
    tolerance: Annotated[
        float | None, option(None, "The widest interval wanted; 0 demands exactness.", "T", show_default="1e-6")
    ] = None,
    time_limit: Annotated[
        float | None, option(None, "Of computing; inf for none.", "SECONDS", show_default="600")
    ] = None,
    explain: Annotated[bool, option(None, "Also say where the two differ.", None, "--explain")] = False,
    report: Annotated[Path | None, option(None, "Write a self-contained page with plots.", "FILE.html")] = None,
    label_hashes: LabelHashes = None,
    p_label_hashes: SideHashes = None,
    q_label_hashes: SideHashes = None,
    scope: ScopeFlags,
    sampling: SamplingFlags,
    learning: LearnerFlags,
    tables: TableFlags,
    service: ServiceFlags,
) -> None:
    """How far apart two circuits are. A table is first learned from.

    The work is done in this process, unless --url is given.

    Exit status: 0; 1 above the threshold; 2 for bad input; 3 if the threshold lies within the interval.
    """
    from pcdist.analysis.compare.comparison import CompareOptions
    from pcdist_app.cli import comparison, wording
    from pcdist_app.cli.work import check_output

    if report:
        check_output(report, [p, q])
    common = without_none(threshold=threshold, tolerance=tolerance) | scope.options()
    limit = {} if time_limit is None else {"time_limit": None if time_limit == float("inf") else time_limit}
    shared_hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
    question = comparison.Question(
        paths=(p, q),
        label_hashes=(
            typed_text.json_or_file(p_label_hashes, "--p-label-hashes") or shared_hashes,
            typed_text.json_or_file(q_label_hashes, "--q-label-hashes") or shared_hashes,
        ),
        table=tables.options(),
        exact=CompareOptions.checked(**common, **limit, **without_none(learner=learning.options())),
        sampling=sampling.options(**common),
        explained=explain or report is not None,
    )
    if service.url is None:
        distance, explanation = comparison.answer_here(question)
    elif question.sampling and limit:
        raise InvalidInput("A service has its own time limit for Monte Carlo. Leave out --time-limit.")
    else:
        with service.client() as client:
            distance, explanation = comparison.answer_remotely(question, client)

    # The file comes first, since printing ends the command if the reader of stdout has gone.
    if report and explanation:
        from pcdist_app.web.report import render_report

        page = render_report(
            distance, explanation, p_name=wording.name(p, q), q_name=wording.name(q, p), options=question.exact
        )
        report.write_text(page, encoding="utf-8")
    if as_json:
        print_json(distance.model_dump(mode="json") | without_none(explanation=explanation if explain else None))
    else:
        wording.print_distance(distance, threshold)
        if explanation and explain:
            say()
            wording.print_explanation(explanation)
        warn(distance.warnings + (explanation.warnings if explanation else []))
    raise typer.Exit(verdict_status(distance.verdict))
