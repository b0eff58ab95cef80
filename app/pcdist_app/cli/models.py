"""`pcdist models`: the named models of a running service."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pcdist.protocol.omission import without_none
from pcdist_app.cli import typed_text
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.exits import UNDECIDED, verdict_status
from pcdist_app.cli.flags import (
    AsJson,
    LabelHashes,
    LearnerFlags,
    Limit,
    Offset,
    ScopeFlags,
    ServiceFlags,
    TableFlags,
    add_command,
    option,
)
from pcdist_app.cli.junit import JUnit, junit_report
from pcdist_app.cli.output import print_json, print_table, say, warn

if TYPE_CHECKING:
    from pcdist.protocol.history import Model, Version

Name = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name, such as arm.")]


def push(
    model: Name,
    log: Annotated[
        str | None, typer.Argument(help="Tonight's log: a file, a folder or an id. Or a circuit's file.")
    ] = None,
    *,
    circuit: Annotated[str | None, option(None, "The version's circuit, beside its log.", "FILE|ID")] = None,
    as_json: AsJson = False,
    junit: JUnit = None,
    idempotency_key: Annotated[
        str | None, option(None, "A push that is run again with this key makes no second version.", "KEY")
    ] = None,
    label_hashes: LabelHashes = None,
    scope: ScopeFlags,
    learning: LearnerFlags,
    options: Annotated[Typed, Declared("pcdist.protocol.history:PushOptions")],
    tables: TableFlags,
    service: ServiceFlags,
) -> None:
    """Add a version, check it against the deployed one, and with --promote move an alias to it if it passes.

    Exit status: 0; 1 above the threshold; 2 for bad input; 3 if undecided, or if another push was promoted first.
    """
    from pcdist_app.cli import findings

    with junit_report(junit, "models push", model, [Path(each) for each in (log, circuit) if each]) as record:
        hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
        options |= scope | tables.typed | without_none(learner=learning.options(), label_hashes=hashes)
        with service.client() as client:
            version = client.push(model, log, circuit=circuit, idempotency_key=idempotency_key, **options)
        status, check = push_status(version), version.check
        record(status, [_outcome(version), *(findings.reasons(check) if check else ())])
    if as_json:
        print_json(version)
    else:
        print_version(version)
        warn(check.warnings if check else ())
    raise typer.Exit(status)


def list_models(*, limit: Limit = 100, offset: Offset = 0, as_json: AsJson = False, service: ServiceFlags) -> None:
    """The models, with their aliases and their latest verdicts."""
    with service.client() as client:
        page = client.models(offset=offset, limit=limit)
    if as_json:
        print_json(page)
        return
    rows = [
        (each.name, each.versions, _aliases(each), (each.latest and each.latest.verdict) or "")
        for each in page.items
    ]
    print_table(rows, ("Model", "Versions", "Aliases", "Latest verdict"))
    say(f"{len(rows):,} of {page.total:,}")


def history(
    model: Name, *, limit: Limit = 20, offset: Offset = 0, as_json: AsJson = False, service: ServiceFlags
) -> None:
    """A model's versions and their checks, newest first."""
    with service.client() as client:
        page = client.history(model, offset=offset, limit=limit)
    if as_json:
        print_json(page)
        return
    header = ("Version", "Pushed", "Aliases", "Promoted", "Against", "L1", "Found", "Verdict", "First cause")
    print_table(map(_row, page.items), header)
    say(f"{len(page.items):,} of {page.total:,}")


def promote(
    model: Name,
    version: Annotated[str, typer.Argument(help="A number, an alias, latest, or previous to roll back.")],
    *,
    alias: Annotated[str, option(None, "The alias to move.", "NAME")] = "deployed",
    expected: Annotated[int | None, option(None, "Only if it is at this version now; 0 for nowhere.", "N")] = None,
    as_json: AsJson = False,
    service: ServiceFlags,
) -> None:
    """Move an alias by hand, whatever the version's check says."""
    with service.client() as client:
        moved = client.promote(model, version, alias, expected=expected)
    if as_json:
        print_json(moved)
    else:
        say(f"{model}@{alias} is version {moved.aliases.get(alias)}.")


def push_status(version: "Version") -> int:
    """A push passes only if it has moved the alias that it named."""
    if version.check and (status := verdict_status(version.check.verdict)):
        return status
    return UNDECIDED if version.promote and not version.promoted else 0


def print_version(version: "Version") -> None:
    from pcdist_app.cli import findings

    say(_outcome(version))
    if version.check:
        say()
        findings.print_comparison(version.check, version.check.threshold)


def _outcome(version: "Version") -> str:
    check, name = version.check, f"{version.model}@{version.version}"
    verdict = f"{check.verdict}, against version {check.baseline}" if check else "no check"
    if version.promote is None:
        return f"{name}: {verdict}."
    if version.stale:
        return f"{name}: {verdict}. Not promoted, because the baseline has changed meanwhile. Push it again."
    return f"{name}: {verdict}. {'Promoted' if version.promoted else 'Not promoted'} to {version.promote}."


def _aliases(model: "Model") -> str:
    return ", ".join(f"{alias} = {number}" for alias, number in model.aliases.items())


def _row(version: "Version") -> tuple[object, ...]:
    from pcdist_app.cli.wording import interval

    pushed, check = f"{version.created_at.astimezone():%Y-%m-%d %H:%M}", version.check
    start = (version.version, pushed, ", ".join(version.aliases), "yes" if version.promoted else "")
    if check is None:
        return start
    found = check.found or check
    size = f"{check.l1:.3g}", interval(found.lower, found.upper)
    return *start, check.baseline, *size, check.verdict, check.causes[0].text if check.causes else ""


models = typer.Typer(
    help="The named models of the service at --url, at PCDIST_URL, or else at http://127.0.0.1:8000.",
    no_args_is_help=True,
)
add_command(models, push)
add_command(models, list_models, "list")
add_command(models, history)
add_command(models, promote)
