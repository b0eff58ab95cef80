from pathlib import Path
from typing import Annotated

import typer

from pcdist.protocol.omission import without_none
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.exits import verdict_status
from pcdist_app.cli.flags import AsJson, LearnerFlags, ScopeFlags, ServiceFlags, SideTableFlags
from pcdist_app.cli.junit import JUnit, junit_report
from pcdist_app.cli.output import print_json, warn
from pcdist_app.cli.verdicts import advise


def drift(
    p: Annotated[Path, typer.Argument(help="A table, a folder of tables, or a circuit.", readable=False)],
    q: Annotated[Path, typer.Argument(help="The other one.", readable=False)],
    *,
    as_json: AsJson = False,
    junit: JUnit = None,
    scope: ScopeFlags,
    learning: LearnerFlags,
    options: Annotated[Typed, Declared("pcdist.analysis.drift.drift_result:DriftOptions")],
    tables: SideTableFlags,
    service: ServiceFlags,
) -> None:
    """Whether the source of a table has changed, and in what.

    Exit status: 0 if no change is found; 1 if one is; 2 for bad input; 3 if there are too few units to tell.
    """
    from pcdist.analysis.drift.drift_result import DriftOptions
    from pcdist.logs.two_sample.result import group_kinds
    from pcdist_app.cli import findings

    options |= scope | without_none(learner=learning.options())
    checked, reading = DriftOptions.checked(**options), tables.options()
    with junit_report(junit, "drift", f"{p} and {q}", [p, q]) as record:
        if not service.is_needed(p, q):
            from pcdist.analysis.drift.drifting import Drift
            from pcdist.bridge.sides import read_sides
            from pcdist_app.cli.work import run_with_bar

            sides = read_sides(p, q, reading, group_kinds(checked.group), rename=checked.rename)
            result = run_with_bar("Comparing", Drift(*sides, checked))
        else:
            with service.client() as client:
                result = client.drift(p, q, **options, **dict(reading))
        record(verdict_status(result.verdict), findings.reasons(result))

    if as_json:
        print_json(result)
    else:
        advise(findings.print_drift(result), result.warnings)
        warn(result.warnings)
    raise typer.Exit(verdict_status(result.verdict))
