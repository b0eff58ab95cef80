from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.exits import verdict_status
from pcdist_app.cli.flags import AsJson, ServiceFlags, TableFlags, option
from pcdist_app.cli.junit import JUnit, junit_report
from pcdist_app.cli.output import print_json, print_table, say, warn
from pcdist_app.cli.verdicts import Words, advise, words

if TYPE_CHECKING:
    from pcdist.logs.history.result import CheckResult

_REMEDY = "add this run to the healthy ones"


def check(
    run: Annotated[Path, typer.Argument(help="The run to check: a log's file or folder.", readable=False)],
    baseline: Annotated[
        list[Path], typer.Argument(help="Healthy runs, the oldest first, or a folder of them.", readable=False)
    ],
    *,
    as_json: AsJson = False,
    junit: JUnit = None,
    report: Annotated[Path | None, option(None, "Write a self-contained page with plots.", "FILE.html")] = None,
    options: Annotated[Typed, Declared("pcdist.logs.history.result:CheckOptions")],
    tables: TableFlags,
    service: ServiceFlags,
) -> None:
    """Whether a run is further from the robot's healthy runs than they are from each other, and in what.

    The work is done in this process, unless --url is given or a run is a version, such as arm@latest.

    Exit status: 0 if it is usual; 1 if it is unusual; 2 for bad input; 3 with fewer than four healthy runs.
    """
    from pcdist.client.progress import on_terminal, progress_bar
    from pcdist.formats.tables.paths import runs_in
    from pcdist_app.cli.work import check_output

    options |= tables.typed
    inputs = [run, *runs_in(baseline)]
    if report:
        check_output(report, inputs)
    with junit_report(junit, "check", str(run), inputs) as record:
        if service.is_needed(run, *baseline):
            with service.client() as client:
                result = client.check(baseline, run, **options)
        else:
            from pcdist.analysis.check import checking

            with progress_bar("Checking", shown=on_terminal()) as update:
                result = checking.check(
                    baseline, run, progress=lambda done: update(done.progress, None), **options
                )
        # The file comes first, since printing ends the command if the reader of stdout has gone.
        if report:
            from pcdist_app.web.report import render_check_report

            report.write_text(render_check_report(result, name=run.name), encoding="utf-8")
        record(verdict_status(result.verdict), [_run_words(result).line, *(each.text for each in result.causes)])
    if as_json:
        print_json(result)
    else:
        advise(print_check(result), result.warnings)
        warn(result.warnings)
    raise typer.Exit(verdict_status(result.verdict))


def print_check(result: "CheckResult", remedy: str = _REMEDY) -> str:
    """Returns the next step. `remedy` says what to do about a false alarm."""
    said = _run_words(result, remedy)
    rows = [("Verdict", said.line)]
    if result.p_value is not None:
        rare = f"how often a healthy run is expected to be this strange; unusual up to {result.significance}"
        rows += [
            ("p-value", f"{result.p_value:.3g}  ({rare})"),
            ("Rank", f"{result.rank} of {result.runs + 1}  (1 is the strangest run)"),
        ]
    print_table(rows)
    if result.causes:
        say()
        print_table([(cause.text,) for cause in result.causes], ("What differs",))
    if result.left_out:
        say()
        print_table(list(result.left_out.items()), ("Left out", "Because"))
    return said.step


def _run_words(result: "CheckResult", remedy: str = _REMEDY) -> Words:
    return words("run", result.verdict, result, runs=result.runs, remedy=remedy)
