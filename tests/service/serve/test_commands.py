"""What `pcdist serve` and `pcdist worker` refuse, each in one line."""

import os
import socket
import subprocess
import sys

import pytest

from pcdist.errors import PcdistError
from pcdist_app.serve import launch, private_redis
from pcdist_store import directory
from tests.service.processes import PATIENCE, PCDIST, environment


def refused(*arguments, **settings):
    variables = environment(**settings)
    done = subprocess.run(
        [*PCDIST, *map(str, arguments)], env=variables, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 2, done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "fastapi", "celery", "redis", "pydantic"}
    code = f"import sys, pcdist_app.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment(), text=True) == "set()\n"


def test_beyond_loopback_takes_keys_or_a_setting(make_settings):
    for address in ("0.0.0.0", "::", "192.0.2.1"):
        with pytest.raises(PcdistError, match="PCDIST_ALLOW_UNAUTHENTICATED"):
            launch._check_exposure(make_settings(), address)
        launch._check_exposure(make_settings(api_keys="key"), address)
        launch._check_exposure(make_settings(allow_unauthenticated=True), address)
    launch._check_exposure(make_settings(), "::1")
    with pytest.raises(PcdistError, match="PCDIST_API_KEYS"):
        launch._listen(make_settings(host="0.0.0.0", port=0))


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in refused("serve", "--port", taken.getsockname()[1], "--data-dir", tmp_path)


def test_a_missing_redis_server(tmp_path, monkeypatch):
    # A redis-server beside Python would be found.
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PcdistError, match="apt install redis-server"):
        private_redis._program()


def test_a_bad_setting(tmp_path):
    assert "PCDIST_MAX_NODES" in refused("serve", "--data-dir", tmp_path, max_nodes="many")


def test_a_worker_without_a_redis(tmp_path):
    assert "PCDIST_REDIS_URL" in refused("worker", "--data-dir", tmp_path)


def test_a_newer_data_directory(tmp_path):
    (tmp_path / "format").write_text("3\n")
    assert "Upgrade pcdist" in refused("serve", "--port", 0, "--data-dir", tmp_path)


def test_a_data_directory_is_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(directory, "LOCK_WAIT_SECONDS", 0)
    held = directory.lock(tmp_path)
    with pytest.raises(PcdistError, match="Another pcdist"):
        directory.lock(tmp_path)
    os.close(held)
    os.close(directory.lock(tmp_path))
