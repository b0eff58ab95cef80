from pathlib import Path
from typing import Annotated

import typer

from pcdist.errors import InvalidInput
from pcdist.protocol.omission import without_none
from pcdist_app.cli import typed_text
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.exits import verdict_status
from pcdist_app.cli.flags import (
    AsJson,
    LabelHashes,
    LearnerFlags,
    ScopeFlags,
    ServiceFlags,
    SideTableFlags,
    option,
)
from pcdist_app.cli.junit import JUnit, junit_report
from pcdist_app.cli.output import print_json, say, warn
from pcdist_app.cli.verdicts import advise

SAMPLING = "Monte Carlo between models (any of these, --confidence or --seed asks for it)"

SideHashes = Annotated[str | None, option(None, "The same for this side alone.", "JSON|FILE")]


def compare(
    p: Annotated[Path, typer.Argument(help="A circuit, a table, or a folder of tables.", readable=False)],
    q: Annotated[Path, typer.Argument(help="The other one.", readable=False)],
    *,
    as_json: AsJson = False,
    junit: JUnit = None,
    explain: Annotated[bool, option(None, "Also say where the two differ.", None, "--explain")] = False,
    report: Annotated[Path | None, option(None, "Write a self-contained page with plots.", "FILE.html")] = None,
    label_hashes: LabelHashes = None,
    p_label_hashes: SideHashes = None,
    q_label_hashes: SideHashes = None,
    scope: ScopeFlags,
    learning: LearnerFlags,
    options: Annotated[Typed, Declared("pcdist.analysis.compare.comparison:CompareOptions")],
    monte_carlo: Annotated[bool, option(SAMPLING, "Estimate by sampling.", None, "--monte-carlo")] = False,
    sampling: Annotated[Typed, Declared("pcdist.distance.monte_carlo.models:MonteCarloOptions", SAMPLING)],
    tables: SideTableFlags,
    service: ServiceFlags,
) -> None:
    """How far apart two circuits are, or the sources of two tables.

    A circuit beside a table is tested against its rows. With a learner, a table is first learned from.

    The work is done in this process, unless --url is given or a side is a version, such as arm@deployed.

    Exit status: 0; 1 above the threshold or the margin; 2 for bad input; 3 if that is undecided.
    """
    from pcdist.analysis.compare.comparison import CompareOptions
    from pcdist.distance.monte_carlo.models import MonteCarloOptions
    from pcdist_app.cli import comparison, findings, wording
    from pcdist_app.cli.work import check_output

    if report:
        check_output(report, [p, q])
    options |= scope
    common = {name: value for name, value in options.items() if name in MonteCarloOptions.model_fields}
    is_narrowed = bool(options.keys() & {"outcome", "by"})
    if is_narrowed and (monte_carlo or sampling):
        raise InvalidInput("Monte Carlo does not go with --outcome or --by. Leave out its options.")
    sampled = monte_carlo or sampling or (common.keys() & {"confidence", "seed"} and not is_narrowed)
    shared_hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
    question = comparison.Question(
        paths=(p, q),
        label_hashes=(
            typed_text.json_or_file(p_label_hashes, "--p-label-hashes") or shared_hashes,
            typed_text.json_or_file(q_label_hashes, "--q-label-hashes") or shared_hashes,
        ),
        table=tables.options(),
        exact=CompareOptions.checked(**options, **without_none(learner=learning.options())),
        sampling=MonteCarloOptions.checked(**sampling, **common) if sampled else None,
        explained=explain or report is not None,
    )
    with junit_report(junit, "compare", f"{p} and {q}", [p, q]) as record:
        if not service.is_needed(p, q):
            distance, explanation = comparison.answer_here(question)
        elif question.sampling and "time_limit" in options:
            raise InvalidInput("A service has its own time limit for Monte Carlo. Leave out --time-limit.")
        else:
            with service.client() as client:
                distance, explanation = comparison.answer_remotely(question, client)
        record(verdict_status(distance.verdict), findings.reasons(distance))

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
        step = findings.print_comparison(distance, question.exact.threshold)
        if explanation and explain:
            say()
            wording.print_explanation(explanation)
        warnings = distance.warnings + (explanation.warnings if explanation else [])
        if step is not None:
            is_unexplained = distance.verdict == "exceeds" and not explain and distance.method != "rows"
            advise(f"{step} --explain shows where they differ." if is_unexplained else step, warnings)
        warn(warnings)
    raise typer.Exit(verdict_status(distance.verdict))
