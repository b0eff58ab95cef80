"""`pcdist models push` and `import`: new versions of a named model."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pcdist.errors import blaming
from pcdist.protocol.omission import without_none
from pcdist_app.cli import typed_text
from pcdist_app.cli.check import print_check
from pcdist_app.cli.declared import Declared, Typed
from pcdist_app.cli.exits import UNDECIDED, verdict_status
from pcdist_app.cli.flags import AsJson, LabelHashes, LearnerFlags, ScopeFlags, ServiceFlags, TableFlags, option
from pcdist_app.cli.junit import JUnit, junit_report
from pcdist_app.cli.output import print_json, print_table, say, warn
from pcdist_app.cli.verdicts import advise, words

if TYPE_CHECKING:
    from pcdist.protocol.history import Version

Name = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name, such as arm.")]
Tags = Annotated[list[str] | None, option(None, "A note, such as commit=3fa1.", "NAME=VALUE", "--tag", "--tags")]

_DATE_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?:[-_T ]?(\d\d)[-_:.]?(\d\d)[-_:.]?(\d\d))?(?!\d)", re.ASCII
)
_RESULTS = {"within": "passed its check", "exceeds": "failed its check", "undecided": "could not be judged"}
_IMPORT_OPTIONS = ("promote", "keep", "group", "variables")


def push(
    model: Name,
    log: Annotated[
        str | None, typer.Argument(help="Tonight's log: a file, a folder or an id. Or a circuit's file.")
    ] = None,
    *,
    circuit: Annotated[str | None, option(None, "The version's circuit, beside its log.", "FILE|ID")] = None,
    date: Annotated[str | None, option(None, "When the run took place, such as 2026-03-01.", "DATE")] = None,
    tags: Tags = None,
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
    """Add a version, check it against the accepted runs, and with --promote move an alias to it if it passes.

    With a threshold, or fewer than four accepted runs, it is compared with the deployed version instead.

    Exit status: 0; 1 if it fails; 2 for bad input; 3 if undecided, or if another push was promoted first.
    """
    with junit_report(junit, "models push", model, [Path(each) for each in (log, circuit) if each]) as record:
        hashes = typed_text.json_or_file(label_hashes, "--label-hashes")
        options |= scope | tables.typed | without_none(learner=learning.options(), label_hashes=hashes)
        options |= without_none(date=date, tags=tags)
        with service.client() as client:
            version = client.push(model, log, circuit=circuit, idempotency_key=idempotency_key, **options)
        status, check = push_status(version), version.check
        record(status, [_outcome(version), *_reasons(version), *(check.warnings if check else ())])
    if as_json:
        print_json(version)
    else:
        print_version(version)
        warn(check.warnings if check else ())
    raise typer.Exit(status)


def import_runs(
    model: Name,
    runs: Annotated[list[Path], typer.Argument(help="Healthy runs, or a folder of them.", readable=False)],
    *,
    tags: Tags = None,
    as_json: AsJson = False,
    options: Annotated[Typed, Declared("pcdist.protocol.history:PushOptions", only=_IMPORT_OPTIONS)],
    tables: TableFlags,
    service: ServiceFlags,
) -> None:
    """Push old healthy runs with --accept, each as a version. A date in a run's name is taken as its date."""
    from pcdist.formats.tables.paths import runs_in

    options |= tables.typed | without_none(tags=tags)
    paths, versions = runs_in(runs) if len(runs) == 1 else runs, []
    with service.client() as client:
        for path in sorted(paths, key=_date_in) if all(map(_date_in, paths)) else paths:
            with blaming(f"In {path}"):
                version = client.push(
                    model, path, accept=True, **options, **without_none(date=_date_in(path) or None)
                )
            versions.append(version)
            if not as_json:
                warned = " It is unusual beside the runs before it." if _is_unusual(version) else ""
                say(f"{path.name} is {model}@{version.version}.{warned}")
        count = len(client.model(model).baseline)
    if as_json:
        print_json(versions)
    else:
        say(baseline_size(count))
        if any(map(_is_unusual, versions)):
            say(f"If an unusual run was not healthy, take it out: pcdist models baseline {model} --remove VERSION")


def baseline_size(runs: int) -> str:
    return f"The baseline has {runs} run{'' if runs == 1 else 's'}."


def push_status(version: "Version") -> int:
    """A push passes only if it has moved the alias that it named."""
    if version.check and not version.accept and (status := verdict_status(version.check.verdict)):
        return status
    return UNDECIDED if version.promote and not version.promoted else 0


def print_version(version: "Version") -> None:
    from pcdist_app.cli import findings

    say(_outcome(version))
    if (check := version.check) is None:
        return
    say()
    accept = f"pcdist models accept {version.model} {version.version}"
    if check.history is not None:
        step = print_check(check.history, f"run: {accept}").removesuffix(".")
    else:
        step = findings.print_comparison(check.comparison(), check.threshold) or ""
        step += f" If this run is healthy, run: {accept}" if step else ""
    if check.circuit:
        say()
        say(check.circuit.text)
        if check.circuit.verdict != "within":
            step = words("push", check.circuit.verdict, check).step
    if check.wear:
        say()
        print_table([(cause.text,) for cause in check.wear], ("Wear",))
        step = f"{words('push', 'wear', check).step} To accept it, run: {accept}"
    advise("Push it again." if version.stale else "" if version.accepted else step, check.warnings)


def _outcome(version: "Version") -> str:
    check, text = version.check, f"{version.model}@{version.version} "
    if check is None:
        text += "was added without a check."
    else:
        against = f"the baseline of {check.history.runs} runs" if check.history else f"version {check.baseline}"
        text += f"{_RESULTS[check.verdict or 'undecided']} against {against}."
        if check.wear:
            text += f" {words('push', 'wear', check).found}"
        elif check.circuit and check.circuit.verdict != "within":
            text += f" {words('push', check.circuit.verdict, check).found}"
    if version.accept:
        text += " It is accepted as healthy."
    if version.stale:
        return f"{text} It is not promoted, because the baseline or the alias has moved meanwhile."
    if version.promote:
        return f"{text} It is {'' if version.promoted else 'not '}promoted to {version.promote}."
    return text


def _is_unusual(version: "Version") -> bool:
    return bool(version.check and version.check.history and version.check.verdict == "exceeds")


def _reasons(version: "Version") -> list[str]:
    from pcdist_app.cli import findings

    if (check := version.check) is None:
        return []
    own = [] if check.history is not None else findings.reasons(check.comparison())
    fit = [check.circuit.text] if check.circuit else []
    return list(dict.fromkeys([*own, *fit, *(cause.text for cause in check.causes)]))


def _date_in(path: Path) -> str:
    """Such as 2026-03-01, 20260301, or rosbag2's 2026_03_01-22_30_00. Empty if the name has none."""
    if found := _DATE_IN_NAME.search(path.name):
        year, _, *rest = found.groups("0")
        with suppress(ValueError):
            return datetime(int(year), *map(int, rest)).isoformat()  # type: ignore[arg-type]
    return ""
