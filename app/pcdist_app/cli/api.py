import socket


def api(descriptor: int) -> None:
    """Run the API on an inherited socket. This is what `pcdist serve` starts."""
    from pcdist_app.api.server import run_api
    from pcdist_app.settings import read_settings
    from pcdist_worker.logs import configure_logs

    settings = read_settings()
    configure_logs(settings.log_level)
    run_api(settings, socket.socket(fileno=descriptor))
