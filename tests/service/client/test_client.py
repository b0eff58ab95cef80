"""The Python client, and the commands that use it, against a real service."""

import asyncio
import enum
import json
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pandas
import pytest
from typer.testing import CliRunner

import pcdist
from pcdist.client import AsyncClient, Client, errors
from pcdist_app.cli import cli
from tests.models import grasping
from tests.service.calls import endless_request, shifted_boxes
from tests.service.job_calls import REGRESSION

BEFORE, AFTER, OLD_LOG, NEW_LOG = (
    pcdist.examples.path(f"robot_{name}") for name in ("before.json", "after.json", "before.csv", "after.csv")
)
ROBOT_L1 = pytest.approx(1.0369561607966473)


def command(*arguments, status=0):
    result = CliRunner().invoke(cli, [*map(str, arguments), "--json"])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if result.stdout else result.stderr


def test_importing_it_is_light():
    code = "from pcdist.client import Client; from pcdist_app.cli import comparison, findings\n"
    code += "import sys; print({'numba', 'numpy', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_circuit_in_any_form(client):
    stored = client.upload_circuit(BEFORE)
    for p in (stored, stored.id, str(BEFORE), BEFORE.read_bytes(), pcdist.load(BEFORE)):
        assert client.l1(p, AFTER).l1 == client.compare(p, AFTER).l1 == ROBOT_L1
    assert client.circuit(stored.id).nodes == stored.nodes and client.circuits(limit=1).total >= 2


def test_every_kind_of_question(client):
    p, q = map(client.upload_circuit, shifted_boxes(0.25))
    l1, name = pytest.approx(0.5), p.variables[0].name
    assert client.l1_matrix([p, q]).l1[0][1] == l1 and client.higher_density_event(p, q).l1 == l1
    assert client.explain(p, q).variables[0].l1 == l1 and client.estimate_l1(p, q, seed=0).seed == 0
    assert client.divergences(p, q, samples=100).kl.value == float("inf")
    assert client.support_union(p, q).boxes >= 1 and client.product(p, q).constant == pytest.approx(0.75)
    assert client.l1(p, client.shallow(p)).l1 == pytest.approx(0)
    assert client.probability(p, {name: {"min": 0.5, "max": float("inf")}}) == l1
    assert client.log_likelihood(p, pandas.DataFrame({name: [0.5, None, 7]})) == [0, 0, float("-inf")]
    assert len(client.sample(p, 3).rows) == 3 and client.mode(p)
    assert client.difference_map(BEFORE, AFTER, pair=["grasp", "attempts"]).x.variable == "grasp"
    assert client.health() and client.ready().workers and "pcdist" in client.metrics()


def test_a_refitted_circuit_serves_as_a_circuit(client):
    rows = pcdist.examples.path("robot_after.csv")
    assert (
        client.l1(client.refit(BEFORE, rows, pseudocount=5), pcdist.refit(BEFORE, rows, pseudocount=5)).upper == 0
    )


def test_a_frame_arrives_as_the_library_reads_it(client):
    columns = {"whole": [1.0, 2.0, 3.0], "code": [1, 2, 2], "text": ["1", "02", "NA"], "ok": [True, False, True]}
    frame, kinds = pandas.DataFrame(columns).astype({"text": "category"}), {"code": "symbolic"}
    stored = client.upload_dataset(frame, kinds=kinds)
    assert stored.id == pcdist.as_table(frame, kinds=kinds).id == client.dataset(stored).id
    learned = client.learn(stored, learner="nyga")
    assert client.compare(frame, learned, learner="nyga", kinds=kinds).l1 == pytest.approx(0, abs=1e-9)
    client.delete_dataset(stored)
    with pytest.raises(errors.NotFound):
        client.dataset(stored)


def test_live_models_and_events(client):
    pytest.importorskip("probabilistic_model")
    live, top = pcdist.to_probabilistic_model(BEFORE), enum.Enum("Grasp", ["top"]).top
    event = pcdist.event_to_random_events({"grasp": "top"}, live.variables)
    expected = pytest.approx(pcdist.probability(BEFORE, {"grasp": "top"}))
    assert client.probability(live, event) == expected and client.probability(live, {"grasp": top}) == expected


def test_handles_and_the_jobs_command(client, http):
    job = client.l1.start(**endless_request(http))
    try:
        with pytest.raises(errors.StillRunning):
            client.wait(job, timeout=0.1)
        assert job.id in [each["id"] for each in command("jobs", "list")["items"]]
    finally:
        assert command("jobs", "cancel", job.id)["status"] == "cancelled"
    assert [state.status for state in client.follow(job)] == ["cancelled"]
    assert "cancelled" in command("jobs", "watch", job.id, status=2)
    gated = client.l1.start(BEFORE, AFTER, threshold=0.5)
    assert command("jobs", "watch", gated.id, status=1) == command("jobs", "show", gated.id)


def test_a_cancelled_result_says_how_long_it_took(client, http):
    job = client.l1.start(**endless_request(http))
    try:
        next(state for state in client.follow(job) if state.result and state.seconds)
    finally:
        cancelled = client.cancel(job)
    assert 0 < cancelled.result.seconds <= cancelled.seconds + 1e-6


def test_watching_gives_tables_and_the_worst_verdict(client):
    def watch(job, status):
        result = CliRunner().invoke(cli, ["jobs", "watch", job.id])
        assert result.exit_code == status and '": ' not in result.stdout, result.output
        return result.stdout

    assert "1.036956     exceeds" in watch(client.l1_matrix.start([BEFORE, AFTER], threshold=0.5), 1)
    assert "within" in watch(client.l1_matrix.start([BEFORE, AFTER], threshold=1.5), 0)
    assert "above the threshold of 0.5" in watch(client.l1.start(BEFORE, AFTER, threshold=0.5), 1)
    assert "at most the threshold of 1.5" in watch(client.compare.start(BEFORE, AFTER, threshold=1.5), 0)
    assert "Where they differ most" in watch(client.explain.start(BEFORE, AFTER), 0)
    assert "unchanged: " in watch(client.drift.start(OLD_LOG, OLD_LOG, resplits=1), 0)


def test_a_wait_that_begins_in_an_outage_outlasts_it(client, monkeypatch):
    monkeypatch.setattr("pcdist.client.connection.FIRST_PAUSE", 0)
    job = client.l1.start(BEFORE, AFTER).model_copy(update={"status": "queued", "result": None})
    refusals = iter(range(10))

    class Restarting(httpx.HTTPTransport):
        def handle_request(self, request):
            if next(refusals, None) is not None:
                raise httpx.ConnectError("refused")
            return super().handle_request(request)

    with Client(transport=Restarting()) as patient:
        assert patient.wait(job).l1 == ROBOT_L1


def test_async_and_an_interrupted_wait_cancels(client, http):
    async def main():
        async with AsyncClient(progress=True) as other:
            job = await other.l1.start(BEFORE, AFTER)
            assert [state async for state in other.follow(job)][-1].result.l1 == ROBOT_L1
            task = asyncio.create_task(other.l1(**endless_request(http)))
            while (newest := (await other.jobs(limit=1)).items[0]).status != "running":
                await asyncio.sleep(0.05)
            await asyncio.sleep(0.2)
            task.cancel()
            await asyncio.wait([task])
            assert (await other.job(newest.id)).status == "cancelled"

    asyncio.run(main())


def test_a_lost_reply_starts_no_second_job(client):
    started = []

    class Lossy(httpx.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            if request.url.path == "/v1/l1/exact":
                started.append(json.loads(response.read())["id"])
                if len(started) == 1:
                    raise httpx.ReadError("lost")
            return response

    with Client(transport=Lossy()) as lossy:
        assert lossy.l1(BEFORE, AFTER).l1 == ROBOT_L1
    assert len(started) == 2 and len(set(started)) == 1


@pytest.mark.parametrize(
    ("status", "after", "error", "expected"),
    [
        (429, "7", errors.Busy, [7, 7]),
        (503, "3600", errors.Unavailable, []),
        (401, "7", errors.Unauthorized, []),
        (200, "7", errors.ServiceError, []),
    ],
)
def test_retries_are_bounded(monkeypatch, status, after, error, expected):
    pauses = []
    monkeypatch.setattr("pcdist.client.clients.time", SimpleNamespace(sleep=pauses.append))
    proxy = httpx.MockTransport(lambda request: httpx.Response(status, headers={"Retry-After": after}, text="<p>"))
    with pytest.raises(error):
        Client(transport=proxy, retries=2).jobs()
    assert pauses == expected


def test_compare_with_a_url(client, monkeypatch):
    arguments = ["compare", OLD_LOG, AFTER, "--learner", "nyga", "--explain", "--given", "grasp=top"]
    here, there = command(*arguments), command(*arguments, "--url", client.url)
    assert there["l1"] == pytest.approx(here["l1"], abs=1e-6) and there["explanation"]["regions"]
    assert command("compare", BEFORE, AFTER, "--seed", 3, "--url", client.url)["seed"] == 3
    assert command("drift", OLD_LOG, OLD_LOG, "--resplits", 1, "--url", client.url)["p_value"] == 1
    monkeypatch.setattr("pcdist.client.connection.FIRST_PAUSE", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"No answer from {url}" in command("compare", BEFORE, AFTER, "--url", url, status=2)


def test_compare_takes_stored_datasets(client):
    old, new = client.upload_dataset(OLD_LOG), client.upload_dataset(NEW_LOG)
    expected = pytest.approx(pcdist.compare(OLD_LOG, NEW_LOG).l1, abs=1e-6)
    assert client.compare(old, new.id).l1 == expected
    assert client.compare(OLD_LOG, new).l1 == expected


def test_a_group_that_the_upload_left_out_is_explained(client):
    stored = client.upload_dataset(b"day,x\n2024-01-01,1\n2024-01-02,2\n")
    with pytest.raises(pcdist.InvalidTable, match=r"no column 'day'.*dates.*`kinds`"):
        client.drift(stored, stored, group="day")


def test_expected_predictions(client, tmp_path):
    stored, path = client.upload_regression_circuit(REGRESSION), tmp_path / "sum.circuit"
    path.write_bytes(REGRESSION)
    rows = {each.name: [0, 1, 1, 0, 1] for each in stored.variables}
    circuit = pcdist.fit(rows, "chow_liu", structure=pcdist.load_regression(path).structure)
    for structure in (path, pcdist.load_regression(path)):
        assert pcdist.fit(rows, "chow_liu", structure=structure).id == circuit.id
        assert client.learn(rows, learner="chow_liu", structure=structure).circuit == circuit.id
    expected = pcdist.expected_predictions(circuit, path, [{}]).predictions
    assert client.expected_predictions(circuit, path, [{}]).predictions[0] == pytest.approx(expected[0])
    assert client.regression_circuit(stored) in client.regression_circuits().items
    client.delete_regression_circuit(stored)


def test_the_key_is_sent(make_api):
    url = str(make_api(api_keys="secret").base_url)
    with Client(url, api_key="secret") as right, Client(url, api_key="wrong") as wrong:
        assert right.circuits().total == 0
        with pytest.raises(errors.Unauthorized):
            wrong.circuits()


def test_outcomes_groups_and_circuits_against_rows_are_the_library_s(client, tmp_path):
    p, q = (pcdist.as_table(pcdist.sample(grasping(bowl_success=each), 500, seed=0)) for each in (0.6, 0.1))
    options = {"by": "object", "outcome": "success", "better": True}
    found, expected = client.compare(p, q, **options), pcdist.compare(p, q, **options)
    assert (found.verdict, found.groups["bowl"].outcome) == ("exceeds", expected.outcome)
    assert client.compare(grasping(), q).causes == pcdist.compare(grasping(), q).causes
    pcdist.save(grasping(reach=0.5), model := tmp_path / "model.json")
    assert client.drift(model, q, resplits=1).impossible.count == (q.values[:, q.variable_index["x"]] > 0.5).sum()
