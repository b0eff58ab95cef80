"""Runs the benchmarks, and writes docs/benchmarks.md."""

import json
import traceback
from importlib import import_module
from typing import Annotated, Any

import typer

from benchmarks.answers import ROOT, SHARED
from benchmarks.document import TARGET_HEADINGS, all_targets, document
from benchmarks.page import Part, table
from benchmarks.results import figures_file, store, stored_runs, this_run
from benchmarks.timing import timed

USUAL = [
    "peer",
    "checks",
    "check_speed",
    "changes",
    "verdicts",
    "circuits_and_rows",
    "logs",
    "psdd",
    "networks",
    "mixtures",
    "libraries",
    "threads",
    "scaling",
    "learning",
    "tables",
    "recordings",
    "command",
    "service",
    "history",
    "storage",
    "limits",
]
SECTIONS = {name: import_module(f"benchmarks.sections.{name}") for name in [*USUAL, "strudel"]}
PAGE = ROOT / "docs" / "benchmarks.md"


def main(
    sections: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(SECTIONS)}.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also strudel, which is long.")] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Do less work, print the page and store nothing.")
    ] = False,
    page_only: Annotated[bool, typer.Option("--page-only", help="Write the page from stored figures.")] = False,
    targets: Annotated[bool, typer.Option("--targets", help="Print all targets from stored figures.")] = False,
) -> None:
    """Run the benchmarks, and write docs/benchmarks.md."""
    if unknown := set(sections or ()) - set(SECTIONS):
        raise typer.BadParameter(f"There is no section {min(unknown)!r}. Choose from {', '.join(SECTIONS)}.")
    if targets:
        typer.echo(table(TARGET_HEADINGS, all_targets(_parts(_stored()))))
        return
    names = [] if page_only else sections or (list(SECTIONS) if everything else USUAL)
    measured, failed = _measure(names, quick)
    if quick:
        typer.echo(document(_parts(measured), dict.fromkeys(measured, this_run())))
    else:
        PAGE.write_text(document(_parts(_stored()), stored_runs()), encoding="utf-8")
        _say(f"Wrote {PAGE}")
    if failed:
        _say(f"Failed, and so left as they were: {', '.join(failed)}")
        raise typer.Exit(1)


def _measure(names: list[str], quick: bool) -> tuple[dict[str, Any], list[str]]:
    """The figures, and the sections that failed. A failure does not cost the others their run."""
    measured, failed = {}, []
    for name in names:
        if SECTIONS[name].NEEDS_SHARED and not SHARED.is_dir():
            _say(f"{name}: skipped, since it needs the reference files in {SHARED}")
            continue
        try:
            measured[name], seconds = timed(SECTIONS[name].measure, quick)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        if not quick:
            store(name, measured[name], this_run())
        _say(f"{name}: done in {seconds:.0f} s")
    return measured, failed


def _stored() -> dict[str, Any]:
    return {name: json.loads(file.read_text()) for name in SECTIONS if (file := figures_file(name)).exists()}


def _parts(figures: dict[str, Any]) -> dict[str, tuple[str, Part]]:
    return {name: (SECTIONS[name].TITLE, SECTIONS[name].render(each)) for name, each in figures.items()}


def _say(message: str) -> None:
    typer.echo(message, err=True)


if __name__ == "__main__":
    typer.run(main)
