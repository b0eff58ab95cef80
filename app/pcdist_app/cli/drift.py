from pathlib import Path
from typing import Annotated

import typer

from pcdist.protocol.omission import without_none
from pcdist_app.cli.exits import EXCEEDS
from pcdist_app.cli.flags import AsJson, LearnerFlags, ScopeFlags, ServiceFlags, TableFlags, option
from pcdist_app.cli.output import print_json, warn


def drift(
    p: Annotated[Path, typer.Argument(help="A table: CSV, TSV or Parquet.", readable=False)],
    q: Annotated[Path, typer.Argument(help="The other one.", readable=False)],
    *,
    as_json: AsJson = False,
    group: Annotated[
        str | None, option(None, "A column, such as the episode, whose rows stay together.", "NAME")
    ] = None,
    block_length: Annotated[int | None, option(None, "Or keep this many consecutive rows together.", "N")] = None,
    resplits: Annotated[int | None, option(None, "Random re-splits.", "N", show_default="99")] = None,
    significance: Annotated[
        float | None, option(None, "The rate of false alarms.", "A", show_default="0.05")
    ] = None,
    tolerance: Annotated[float | None, option(None, "Of each distance.", "T", show_default="0.001")] = None,
    time_limit: Annotated[float | None, option(None, "For each distance.", "SECONDS", show_default="10")] = None,
    seed: Annotated[int | None, option(None, "To repeat a test.", "N")] = None,
    scope: ScopeFlags,
    learning: LearnerFlags,
    tables: TableFlags,
    service: ServiceFlags,
) -> None:
    """Whether two tables differ by more than retraining alone explains.

    Exit status: 0 if no drift is found; 1 if it is; 2 for bad input.
    """
    from pcdist.analysis.drift.drift_result import DriftOptions, group_kinds
    from pcdist_app.cli import wording

    options = scope.options() | without_none(
        learner=learning.options(),
        group=group,
        block_length=block_length,
        resplits=resplits,
        significance=significance,
        tolerance=tolerance,
        time_limit=time_limit,
        seed=seed,
    )
    checked, reading = DriftOptions.checked(**options), dict(tables.options())
    reading["kinds"] = group_kinds(group) | reading["kinds"]
    if service.url is None:
        from pcdist.analysis.drift.resplits import Drift
        from pcdist.formats.tables.reading import load_table
        from pcdist_app.cli.work import run_with_bar

        result = run_with_bar("Re-splitting", Drift(load_table(p, **reading), load_table(q, **reading), checked))
    else:
        with service.client() as client:
            result = client.drift(
                client.upload_dataset(p, **reading), client.upload_dataset(q, **reading), **options
            )
    if as_json:
        print_json(result)
    else:
        wording.print_drift(result)
        warn(result.warnings)
    raise typer.Exit(EXCEEDS if result.drifted else 0)
