"""The commands that run the service and look after it."""

import json
import os
import signal
import socket
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcdist.errors import PcdistError
from pcdist_app.cli.output import say
from pcdist_app.status_line import status_line

if TYPE_CHECKING:
    from pcdist_app.settings import Settings

_THREAD_SETTINGS = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
DataDirectory = Annotated[
    Path | None, typer.Option(help="Where the private Redis keeps its data.", show_default="~/.local/share/pcdist")
]


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="0 picks a free one.", show_default="8000")] = None,
    data_dir: DataDirectory = None,
    workers: Annotated[
        int | None, typer.Option(min=0, help="Worker processes; 0 is the API alone.", show_default="one per core")
    ] = None,
) -> None:
    """Run the API, workers and, unless PCDIST_REDIS_URL is set, a private Redis."""
    from pcdist_app.serve.launch import launch

    if not launch(_settings(host=host, port=port, data_dir=data_dir, workers=workers)):
        raise typer.Exit(2)


def worker(
    processes: Annotated[int, typer.Option(min=1, help="How many slices to run at a time.")] = 1,
    data_dir: DataDirectory = None,
) -> None:
    """Run one more worker, for PCDIST_REDIS_URL or else for the `pcdist serve` of a data directory."""
    # Libraries read these when they are imported.
    threads = os.environ["PCDIST_THREADS"] = os.environ.get("PCDIST_THREADS") or "1"
    for name in _THREAD_SETTINGS:
        os.environ.setdefault(name, threads)

    from pcdist_store import directory

    settings = _settings(data_dir=data_dir)
    if not settings.redis_url:
        place = settings.data_dir
        if not (place / directory.SOCKET).exists():
            raise PcdistError(f"No `pcdist serve` runs in {place}. Set PCDIST_REDIS_URL, or give --data-dir.")
        settings.redis_url = directory.redis_url(place)

    from pcdist_worker.process import run_worker

    if sys.stdin.isatty():
        typer.echo("The worker starts. Ctrl-C stops it.", err=True)
    raise typer.Exit(run_worker(settings, processes))


def api(descriptor: int) -> None:
    """Run the API on an inherited socket. This is what `pcdist serve` starts."""
    from pcdist_app.api.helpers import begin_loading

    begin_loading()

    from pcdist_app.api.server import run_api

    run_api(_settings(), socket.socket(fileno=descriptor))


def warm() -> None:
    """Compile all kernels now, so that nothing waits for them later."""
    from pcdist_worker.compiling import compile_kernels

    # `pcdist serve` runs this too, and may stop it. To exit from the handler could leave a compiler half started.
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with status_line() as show, closing(compile_kernels()) as shares:
        for share in shares:
            if stopping.is_set():
                raise typer.Exit(1)
            show(f"Compiling the remaining kernels, once: {share:.0%}")


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it; - is standard output.")],
    data_dir: DataDirectory = None,
) -> None:
    """Save all that a service keeps, from PCDIST_REDIS_URL or else a data directory. It may go on running."""
    from pcdist_app.serve.backups import back_up

    back_up(_settings(data_dir=data_dir), file)
    if file.name != "-":
        say(f"The backup is in {file}.")


def restore(
    file: Annotated[Path, typer.Argument(help="A backup; - is standard input.")], data_dir: DataDirectory = None
) -> None:
    """Put a backup into the empty Redis at PCDIST_REDIS_URL, or else into a new data directory."""
    from pcdist_app.serve.backups import restore_from

    restore_from(_settings(data_dir=data_dir), file)
    say("The backup is restored.")


def openapi() -> None:
    """Print the OpenAPI document of the HTTP API."""
    from pcdist_app.api.application import described_app

    print(json.dumps(described_app().openapi(), indent=1))


def _settings(**options: Any) -> "Settings":
    from pcdist_app.settings import read_settings
    from pcdist_worker.logs import configure_logs

    settings = read_settings(**options)
    configure_logs(settings.log_level)
    return settings
