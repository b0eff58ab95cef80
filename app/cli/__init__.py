"""The `pcdist` command. Each subcommand is a module, which imports what it needs only when it runs."""

import sys

import typer

from app.cli import api, openapi, serve, warm, worker
from pcdist.errors import PcdistError

BAD_INPUT = 2

cli = typer.Typer(
    help="How far apart two probabilistic circuits are, with an interval that holds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(serve.serve)
cli.command()(worker.worker)
cli.command()(warm.warm)
cli.command()(openapi.openapi)
cli.command(hidden=True)(api.api)


def main() -> None:
    try:
        cli(prog_name="pcdist")
    except (PcdistError, OSError) as error:
        print(f"pcdist: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
