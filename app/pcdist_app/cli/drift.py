from pathlib import Path
from typing import Annotated

import typer

from pcdist.protocol.omission import without_none
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.exits import EXCEEDS
from pcdist_app.cli.flags import AsJson, LearnerFlags, ScopeFlags, ServiceFlags, SideTableFlags
from pcdist_app.cli.output import print_json, warn


def drift(
    p: Annotated[Path, typer.Argument(help="A table, or a folder of them.", readable=False)],
    q: Annotated[Path, typer.Argument(help="The other one.", readable=False)],
    *,
    as_json: AsJson = False,
    scope: ScopeFlags,
    learning: LearnerFlags,
    options: Annotated[Typed, Declared("pcdist.analysis.drift.drift_result:DriftOptions")],
    tables: SideTableFlags,
    service: ServiceFlags,
) -> None:
    """Whether two tables differ by more than retraining alone explains.

    Exit status: 0 if no drift is found; 1 if it is; 2 for bad input.
    """
    from pcdist.analysis.drift.drift_result import DriftOptions, group_kinds
    from pcdist_app.cli import wording

    options |= scope | without_none(learner=learning.options())
    checked, reading = DriftOptions.checked(**options), tables.options()
    if service.url is None:
        from pcdist.analysis.drift.resplits import Drift
        from pcdist.bridge.sides import read_tables
        from pcdist_app.cli.work import run_with_bar

        sides = read_tables(p, q, reading, group_kinds(checked.group))
        result = run_with_bar("Re-splitting", Drift(*sides, checked))
    else:
        with service.client() as client:
            result = client.drift(p, q, **options, **dict(reading))
    if as_json:
        print_json(result)
    else:
        wording.print_drift(result)
        warn(result.warnings)
    raise typer.Exit(EXCEEDS if result.drifted else 0)
