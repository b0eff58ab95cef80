"""The `pcdist` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from pcdist.version import VERSION
from pcdist_app.cli import check, compare, convert, drift, files, inspect, jobs, learn, models, operating, refit
from pcdist_app.cli.exits import Guarded
from pcdist_app.cli.flags import add_command
from pcdist_app.cli.junit import Reporting


class _Commands(Guarded, Reporting):
    """A failure goes into the JUnit report before it becomes an exit status."""


cli = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
add_command(cli, check.check)
add_command(cli, compare.compare)
add_command(cli, drift.drift)
add_command(cli, inspect.inspect)
add_command(cli, learn.learn)
add_command(cli, refit.refit)
add_command(cli, convert.convert)
cli.add_typer(models.models, name="models")
cli.add_typer(files.files, name="files")
cli.add_typer(jobs.jobs, name="jobs")
cli.command()(operating.serve)
cli.command()(operating.worker)
cli.command()(operating.backup)
cli.command()(operating.restore)
cli.command()(operating.warm)
cli.command()(operating.openapi)
cli.command(hidden=True)(operating.api)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pcdist {VERSION}", flush=True)
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Check a robot's run against healthy runs, or say how far apart two logs or probabilistic circuits are."""


def main() -> None:
    # Importing numba makes many objects that live to the end. Searching them for cycles slows start and exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(prog_name="pcdist")
