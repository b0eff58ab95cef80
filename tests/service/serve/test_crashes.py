"""Each process is killed in the middle of a job. Nothing is lost, and the answer is that of an undisturbed run."""

import itertools
import shutil
import signal
import subprocess
from datetime import datetime

import psutil
import pytest

from tests.service.calls import endless_request, exact, job_when, mixture, start, upload_pair
from tests.service.processes import Command, Serve, eventually, is_gone, send

pytestmark = pytest.mark.slow

SETTINGS = {"slice_seconds": 0.05, "reconcile_seconds": 0.1, "lease_seconds": 1}
VARIABLES = 24


class Lab:
    """A service with an awkward data directory, started from a folder with a user's own `app` and `worker`."""

    def __init__(self, root):
        self.root, self.directory = root, root / ("a long name with spaces " * 5).strip()
        for name in ("app", "worker", "store", "celery", "anyio"):
            (root / f"{name}.py").write_text("raise SystemExit('imported from the working directory')")
        self.start()
        self.pair = upload_pair(self.http, [mixture(1, VARIABLES), mixture(2, VARIABLES)])
        self._orders = itertools.permutations(f"x{number + 1}" for number in range(VARIABLES))
        self.undisturbed = exact(self.http, self._request())

    def start(self):
        self.service = Serve(self.directory, cwd=self.root, **SETTINGS).ready()
        self.http = self.service.http

    def job_under_way(self):
        return job_when(self.http, start(self.http, self._request()), lambda job: job["slices"] >= 4)["id"]

    def check(self, id, *, since, http=None):
        job = job_when(http or self.http, id, lambda job: job["status"] == "succeeded")
        assert datetime.fromisoformat(job["finished_at"]) > since, "the job ended before it was disturbed"
        assert job["lost_slices"] <= 1
        assert job["result"]["guarantee"] == "exact"
        assert job["result"]["l1"] == pytest.approx(self.undisturbed["result"]["l1"], abs=1e-12)
        assert (http or self.http).get(f"/v1/jobs/{self.undisturbed['id']}").json() == self.undisturbed

    def pool(self):
        return eventually(lambda: [each for each in self.service.child("worker").children() if not is_gone(each)])

    def _request(self):
        """Naming all variables in a new order asks the same, but misses the result cache."""
        return {**self.pair, "tolerance": 0, "variables": next(self._orders)}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    started = Lab(tmp_path_factory.mktemp("crashes"))
    yield started
    started.service.stop()


def test_a_killed_pool_child(lab):
    id = lab.job_under_way()
    lab.check(id, since=send(signal.SIGKILL, lab.pool()))


@pytest.mark.parametrize("name", ["worker", "api", "redis"])
def test_a_killed_child_of_the_supervisor(lab, name):
    id, victim = lab.job_under_way(), lab.service.child(name)
    orphans = victim.children(recursive=True)
    lab.check(id, since=send(signal.SIGKILL, [victim]))
    assert lab.service.child(name).pid != victim.pid
    assert all(map(is_gone, orphans))


def test_all_killed_at_once(lab):
    id, supervisor = lab.job_under_way(), lab.service.process
    accepted = upload_pair(lab.http)
    killed = send(signal.SIGKILL, [supervisor, *supervisor.children(recursive=True)])
    lab.service.stop()
    lab.start()
    lab.check(id, since=killed)
    assert exact(lab.http, accepted)["result"]["l1"] == pytest.approx(0.5)


def test_a_frozen_worker_is_replaced_by_another(lab):
    id, frozen = lab.job_under_way(), [lab.service.child("worker"), *lab.pool()]
    since = send(signal.SIGSTOP, frozen)
    try:
        with Command(["worker", "--data-dir", lab.service.data], lab.root / "worker.log", **SETTINGS) as second:
            lab.check(id, since=since)
            before = lab.http.get(f"/v1/jobs/{id}").json()
            send(signal.SIGCONT, frozen)
            shared = start(lab.http, endless_request(lab.http))
            eventually(lambda: _taken_up(lab.service, shared) and _taken_up(second, shared))
            lab.http.post(f"/v1/jobs/{shared}/cancel")
            assert lab.http.get(f"/v1/jobs/{id}").json() == before
    finally:
        send(signal.SIGCONT, frozen)


def _taken_up(worker, id):
    return [each for each in worker.records() if (each["event"], each.get("job_id")) == ("job taken up", id)]


def test_a_job_that_keeps_killing_its_worker_fails_with_a_reason(make_api, redis_server, tmp_path):
    http = make_api()
    id = start(http, endless_request(http))
    settings = SETTINGS | {"slice_seconds": 1000, "max_lost_slices": 2, "redis_url": redis_server.url}
    with Command(["worker"], tmp_path / "worker.log", **settings) as worker:
        for attempt in range(2):
            (record,) = eventually(lambda: _taken_up(worker, id)[attempt:])  # noqa: B023
            send(signal.SIGKILL, [psutil.Process(record["process"])])
        error = job_when(http, id, lambda job: job["status"] == "failed")["error"]
        assert error["code"] == "JobFailed"
        assert "lost its worker 2 times" in error["detail"]
        assert exact(http, upload_pair(http))["result"]["l1"] == pytest.approx(0.5)


def test_a_backup_restores_even_a_running_job_and_no_child_outlives_its_supervisor(lab, tmp_path):
    id = lab.job_under_way()
    since = send(signal.SIGSTOP, pool := lab.pool())
    backup = ["redis-cli", "-s", "redis.sock", "--rdb", tmp_path / "backup.rdb"]
    try:
        subprocess.run(backup, cwd=lab.service.data, check=True, capture_output=True)
    finally:
        send(signal.SIGCONT, pool)
    lab.http.post(f"/v1/jobs/{id}/cancel")
    (tmp_path / "data").mkdir()
    shutil.copy(tmp_path / "backup.rdb", tmp_path / "data" / "appendonly.aof")
    shutil.copytree(lab.service.data / "files", tmp_path / "data" / "files")
    with Serve(tmp_path, **SETTINGS) as restored:
        lab.check(id, since=since, http=restored.http)
        children = restored.process.children(recursive=True)
        restored.process.kill()
        eventually(lambda: all(map(is_gone, children)), 20)


def test_an_interrupt_stops_everything_and_a_restart_finds_it_all(lab):
    id, children = lab.job_under_way(), lab.service.process.children(recursive=True)
    with lab.http.stream("GET", f"/v1/jobs/{id}/events") as events:
        since = send(signal.SIGINT, [lab.service.process])
        assert events.read().startswith(b"data:"), "an open stream ends in good order"
    assert lab.service.process.wait(30) == 0
    eventually(lambda: all(map(is_gone, children)), 5)
    lab.start()
    lab.check(id, since=since)
    assert lab.http.get(f"/v1/jobs/{id}").json()["lost_slices"] == 0
    assert lab.http.get(f"/v1/circuits/{lab.pair['p']}").status_code == 200
