import os
import sys
from typing import Annotated

import typer

from pcdist.errors import PcdistError
from pcdist_app.cli.serve import DataDirectory

_THREAD_SETTINGS = ("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def worker(
    processes: Annotated[int, typer.Option(min=1, help="How many slices to run at a time.")] = 1,
    data_dir: DataDirectory = None,
) -> None:
    """Run one more worker, for PCDIST_REDIS_URL or else for the `pcdist serve` of a data directory."""
    # Libraries read these when they are imported.
    threads = os.environ["PCDIST_THREADS"] = os.environ.get("PCDIST_THREADS") or "1"
    for name in _THREAD_SETTINGS:
        os.environ.setdefault(name, threads)

    from pcdist_app.settings import read_settings
    from pcdist_store import directory
    from pcdist_worker.logs import configure_logs

    settings = read_settings(data_dir=data_dir)
    if not settings.redis_url:
        place = settings.data_dir
        if not (place / directory.SOCKET).exists():
            raise PcdistError(f"No `pcdist serve` runs in {place}. Set PCDIST_REDIS_URL, or give --data-dir.")
        settings.redis_url = directory.redis_url(place)
    configure_logs(settings.log_level)

    from pcdist_worker.process import run_worker

    if sys.stdin.isatty():
        typer.echo("The worker starts. Ctrl-C stops it.", err=True)
    raise typer.Exit(run_worker(settings, processes))
