from pathlib import Path
from typing import Annotated

import typer

from pcdist_app.cli.serve import DataDirectory


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it; - is standard output.")],
    data_dir: DataDirectory = None,
) -> None:
    """Save all that a service keeps, from PCDIST_REDIS_URL or else a data directory. It may go on running."""
    from pcdist_app.serve.backups import back_up
    from pcdist_app.settings import read_settings

    back_up(read_settings(data_dir=data_dir), file)


def restore(
    file: Annotated[Path, typer.Argument(help="A backup; - is standard input.")], data_dir: DataDirectory = None
) -> None:
    """Put a backup into the empty Redis at PCDIST_REDIS_URL, or else into a new data directory."""
    from pcdist_app.serve.backups import restore_from
    from pcdist_app.settings import read_settings

    restore_from(read_settings(data_dir=data_dir), file)
