"""`pcdist models`: the named models of a running service."""

from typing import TYPE_CHECKING, Annotated

import typer

from pcdist.errors import InvalidInput
from pcdist_app.cli import typed_text
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.flags import AsJson, Limit, Offset, ServiceFlags, add_command, option
from pcdist_app.cli.output import print_json, print_table, say
from pcdist_app.cli.pushing import Name, baseline_size, import_runs, push

if TYPE_CHECKING:
    from pcdist.protocol.history import Entry, Model, Version


def list_models(*, limit: Limit = 100, offset: Offset = 0, as_json: AsJson = False, service: ServiceFlags) -> None:
    """The models, with their aliases and their latest verdicts."""
    with service.client() as client:
        page = client.models(offset=offset, limit=limit)
    if as_json:
        print_json(page)
        return
    rows = [(each.name, each.versions, len(each.baseline), _aliases(each), _latest(each)) for each in page.items]
    print_table(rows, ("Model", "Versions", "Baseline", "Aliases", "Latest verdict"))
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
    header = ("Version", "Date", "Tags", "Aliases", "Accepted", "Against", "Found", "Verdict", "First cause")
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
    """Move an alias by hand, whatever the version's check says. This accepts the version too."""
    with service.client() as client:
        moved = client.promote(model, version, alias, expected=expected)
    if as_json:
        print_json(moved)
    else:
        say(f"{model}@{alias} is version {moved.aliases.get(alias)}.")


def accept(
    model: Name,
    versions: Annotated[list[str], typer.Argument(metavar="VERSION...", help="Numbers, aliases or latest.")],
    *,
    as_json: AsJson = False,
    service: ServiceFlags,
) -> None:
    """Count versions as healthy, whatever their checks say, so that they join the baseline."""
    with service.client() as client:
        for version in versions:
            client.accept(model, version)
    baseline(model, as_json=as_json, service=service)


def baseline(
    model: Name,
    *,
    remove: Annotated[list[str] | None, option(None, "Take these versions out.", "N,…")] = None,
    anew: Annotated[
        list[str] | None, option(None, "Start anew with these versions, or with `none`.", "N,…")
    ] = None,
    as_json: AsJson = False,
    service: ServiceFlags,
) -> None:
    """The accepted runs that the next push is checked against, oldest first."""
    with service.client() as client:
        if first := typed_text.names(anew, "--anew"):
            client.start_baseline(model, [] if first == ["none"] else first)
        for version in typed_text.names(remove, "--remove") or ():
            client.take_out(model, version)
        nights = client.baseline(model)
    if as_json:
        print_json(nights)
        return
    print_table([(*_entry(night), night.name or "") for night in nights], ("Version", "Date", "Tags", "Name"))
    say(baseline_size(len(nights)))


def configure(
    model: Name,
    *,
    settings: Annotated[Typed, Declared("pcdist.protocol.history:ModelSettings")],
    unset: Annotated[list[str] | None, option(None, "Settings to restore to their defaults.", "A,B,…")] = None,
    as_json: AsJson = False,
    service: ServiceFlags,
) -> None:
    """Show a model's settings, or change them for all later pushes. A lower --keep deletes files at once."""
    from pcdist.protocol.history import ModelSettings

    settings |= dict.fromkeys(typed_text.names(unset, "--unset") or ())
    with service.client() as client:
        found = client.configure_model(model, **settings) if settings else client.model(model)
    if as_json:
        print_json(found)
    else:
        values = found.model_dump(include=set(ModelSettings.model_fields))
        print_table([(name, "not set" if value is None else value) for name, value in values.items()])


def delete(
    model: Annotated[str, typer.Argument(metavar="MODEL[@VERSION]", help="Such as arm, or arm@3.")],
    version: Annotated[str | None, typer.Argument(help="The version, if it is not given with @.")] = None,
    *,
    alias: Annotated[str | None, option(None, "Delete only this alias.", "NAME")] = None,
    force: Annotated[bool, option(None, "Also delete the aliases that point there.", None, "--force")] = False,
    service: ServiceFlags,
) -> None:
    """Delete a model or one version, with the checks and the files that came with their pushes."""
    name, at, which = (model if version is None else f"{model}@{version}").partition("@")
    if alias and at:
        raise InvalidInput("Give a version or --alias, not both.")
    with service.client() as client:
        if alias:
            client.delete_alias(name, alias)
        elif at:
            which = str(client.version(name, which).version)
            client.delete_version(name, which, force=force)
        else:
            client.delete_model(name, force=force)
    say(f"Deleted the alias {alias} of {name}." if alias else f"Deleted {name}{at}{which}.")


def _latest(model: "Model") -> str:
    return f"refused: {model.refusal.detail}" if model.refusal else (model.latest and model.latest.verdict) or ""


def _aliases(model: "Model") -> str:
    return ", ".join(f"{alias} = {number}" for alias, number in model.aliases.items())


def _entry(entry: "Entry") -> tuple[object, ...]:
    tags = (f"{name}={value}" if value else name for name, value in entry.tags.items())
    return entry.version, f"{entry.date:%Y-%m-%d %H:%M %Z}", ", ".join(tags)


def _row(version: "Version") -> tuple[object, ...]:
    from pcdist_app.cli.wording import interval

    start = (*_entry(version), ", ".join(version.aliases), "yes" if version.accepted else "")
    if (check := version.check) is None:
        return start
    if check.history is not None:
        found = f"{check.history.runs} runs", f"p-value {check.p_value:.3g}" if check.p_value is not None else ""
    else:
        bounds = check.found or check
        found = str(check.baseline), f"L1 {check.l1:.3g}, {interval(bounds.lower, bounds.upper)}"
    return *start, *found, check.verdict, check.causes[0].text if check.causes else ""


models = typer.Typer(
    help="The named models of the service at --url, at PCDIST_URL, or else at http://127.0.0.1:8000.",
    no_args_is_help=True,
)
add_command(models, push)
add_command(models, import_runs, "import")
add_command(models, list_models, "list")
add_command(models, history)
add_command(models, promote)
add_command(models, accept)
add_command(models, baseline)
add_command(models, configure)
add_command(models, delete)
