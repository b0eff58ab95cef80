from pathlib import Path
from typing import Annotated

import typer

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
    from pcdist_app.settings import read_settings
    from pcdist_worker.logs import configure_logs

    settings = read_settings(host=host, port=port, data_dir=data_dir, workers=workers)
    configure_logs(settings.log_level)
    if not launch(settings):
        raise typer.Exit(2)
