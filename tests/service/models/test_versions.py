"""Named models: their versions and aliases, and the comparison with one version."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import pcdist
from pcdist.client import AliasMoved, InUse, NotFound
from pcdist_app.cli import cli
from pcdist_worker.kinds import all_kinds
from pcdist_worker.runner import Runner
from tests.service.calls import WAIT, refusal
from tests.service.job_calls import finished, robot_log
from tests.service.models.pushes import box, push


def test_only_a_version_within_the_threshold_is_promoted(client, arm):
    first, near, far = (push(client, arm, at) for at in (0, 0.1, 0.6))
    assert [each.promoted for each in (first, near, far)] == [True, True, False]
    assert first.check is None and near.aliases == ["deployed"]
    assert (far.check.l1, far.check.baseline, far.check.verdict) == (pytest.approx(1), 2, "exceeds")
    assert client.history(arm).items[0] == far == client.version(arm)
    assert [each.version for each in client.history(arm, offset=1, limit=1).items] == [2]
    assert push(client, arm, 0.6, threshold=1.1).promoted
    client.configure_model(arm, threshold=0.01)
    assert not push(client, arm, 0.65).promoted
    unchecked = push(client, arm, 0.6, against="none")
    assert (unchecked.check, unchecked.promoted, unchecked.stale) == (None, False, False)
    timeline = client.timeline(arm)
    assert [night.verdict for night in timeline.nights] == [None, "exceeds", "within", "exceeds", "within", None]
    assert [(move.previous, move.version) for move in timeline.moves] == [(2, 4), (1, 2), (None, 1)]


def test_a_form_of_only_ids_may_be_url_encoded(http, client, arm):
    for at in (0, 0.1):
        client.push(arm, box(arm, at))
    compared = finished(http.post("/v1/compare", data={"p": f"{arm}@1", "q": f"{arm}@2"}, headers=WAIT))
    assert compared["result"]["l1"] == pytest.approx(0.2)
    form = {"circuit": f"{arm}@1", "promote": "deployed"}
    pushed = finished(http.post(f"/v1/models/{arm}/versions", data=form, headers=WAIT))
    assert (pushed["result"]["version"], pushed["result"]["promoted"]) == (3, True)


def test_a_rejected_version_is_not_the_next_baseline(client, arm):
    versions = [push(client, arm, at, promote="field") for at in (0, 0.6, 0.6)]
    assert (versions[2].check.baseline, versions[2].promoted) == (1, False)
    with pytest.raises(NotFound, match="aliases are: field"):
        push(client, arm, 0, against="feild")


def test_nor_is_it_before_the_first_promotion(client, arm):
    client.push(arm, box(arm, 0))
    versions = [push(client, arm, at) for at in (0.6, 0.6, 0.1)]
    assert [(each.check.baseline, each.promoted) for each in versions] == [(1, False), (1, False), (1, True)]


def test_a_check_that_could_not_have_fired_promotes_nothing(client, arm):
    logs = [
        {"x": [at + row / 7 % 1 for row in range(60)], "day": ["2026-01-01"] * 30 + ["2026-01-02"] * 30}
        for at in (0, 0.01)
    ]
    _, second = (client.push(arm, log, promote="deployed", group="day", threshold=1.999) for log in logs)
    assert (second.check.verdict, second.promoted) == ("undecided", False)


def test_compare_and_drift_take_versions_and_report_to_junit(client, arm, tmp_path):
    client.push(arm, robot_log(0), promote="deployed")
    (log := tmp_path / "<\x1b&>.csv").write_bytes(robot_log(1, shift=0.5))
    for command in (["compare", "--threshold", "0.1"], ["drift"]):
        arguments = [*command, f"{arm}@deployed", str(log), "--junit", str(tmp_path / "junit.xml")]
        assert CliRunner().invoke(cli, arguments).exit_code == 1
        assert "\nx " in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


def test_a_version_stands_wherever_an_id_does(client, http, arm):
    logs = [robot_log(seed) for seed in (uuid.uuid4().int, 1)]
    first, second = (client.push(arm, log, learner="nyga", promote="deployed", threshold=1) for log in logs)
    one, two = f"{arm}@1", f"{arm}@latest"
    assert (client.circuit(one).id, client.dataset(two).id) == (first.circuit, second.dataset)
    job = client.l1.start(one, two)
    assert (job.request["p"], job.request["q"]) == (first.circuit, second.circuit)
    assert client.estimate_l1(one, one).l1 == 0 and client.l1_matrix([one, two]).circuits[0] == first.circuit
    assert client.probability(one, {"grasp": "top"}) == client.probability(first.circuit, {"grasp": "top"})
    assert client.learn(one, learner="nyga").circuit == first.circuit
    assert client.drift.start(one, two, resplits=1).inputs == [first.dataset, second.dataset]
    assert client.compare.start(one, logs[1]).files["p"].kind == "dataset"
    assert client.compare.start(one, second.circuit).files["p"].kind == "circuit"
    assert http.get(f"/v1/datasets/{one}/file", params={"format": "csv"}).text.count("\n") == 301
    with pytest.raises(pcdist.InvalidInput, match="no variable 'a@b'"):
        client.l1(one, two, variables=["a@b"])
    rows_only = client.push(arm, logs[0], against="none")
    with pytest.raises(pcdist.InvalidInput, match="`learner`"):
        client.circuit(f"{arm}@{rows_only.version}")


def test_a_version_is_learned_without_its_clock(client, arm):
    log = {"time": [1.7e9 + row for row in range(60)], "x": [row * row % 17 / 3 for row in range(60)]}
    version = client.push(arm, log, learner="nyga", name="Monday")
    assert [each.name for each in client.circuit(version.circuit).variables] == ["x"]
    assert (version.name, len(client.dataset(version.dataset).columns)) == ("Monday", 2)


def test_a_push_in_each_form(client, http, arm):
    route, circuit = f"/v1/models/{arm}/versions", client.upload_circuit(box(arm, 0)).id
    forms = [
        {"content": box(arm, 0)},
        {"json": {"circuit": circuit, "promote": "deployed"}},
        {"files": {"circuit": box(arm, 0)}, "data": {"against": "1"}},
        {"params": {"circuit": f"{arm}@1"}},
    ]
    made = [finished(http.post(route, headers=WAIT, **form))["result"] for form in forms]
    assert [(each["version"], each["circuit"]) for each in made] == [(number, circuit) for number in (1, 2, 3, 4)]
    assert made[-1] == http.get(f"{route}/4").json()
    refusal(http.post(route, files={"threshold": (None, "1")}), 422, "`circuit`", "`dataset`")
    refusal(http.post(route, json={"promote": "deployed"}), 422, "`circuit`", "`dataset`")
    refusal(http.post(route, content=box("other", 0)), 422, f"{arm}@2", "other")
    refusal(http.post(route, content=box(arm, 0), params={"threshold": 2}), 422, "threshold")
    assert client.model(arm).versions == 4


def test_twenty_pushes_at_once(client, arm):
    push(client, arm, 0)
    with ThreadPoolExecutor(20) as pool:
        made = list(pool.map(lambda step: push(client, arm, step / 1000), range(1, 21)))
    assert sorted(each.version for each in made) == list(range(2, 22))
    assert all(each.promoted != each.stale for each in made)
    moves = client.moves(arm).items[:-1]
    assert {move.version: move.previous for move in moves} == {
        each.version: each.check.baseline for each in made if each.promoted
    }
    assert client.model(arm).aliases == {"deployed": moves[0].version}


def test_what_changes_while_a_push_waits(make_api, make_settings, store):
    http, runner = make_api(), Runner(store, make_settings(), all_kinds(), lambda: None)

    def start(at):
        return http.post("/v1/models/arm/versions?promote=deployed", content=box("arm", at)).json()["id"]

    def results(*jobs):
        while runner.work():
            pass
        return [http.get(f"/v1/jobs/{job}").json()["result"] for job in jobs]

    for number, pair in enumerate([(0, 0.9), (0.01, 0.02)]):
        earlier, later = results(*map(start, pair))
        assert (earlier["promoted"], later["promoted"], later["stale"]) == (True, False, True)
        assert later["version"] == 2 * number + 2
    cancelled = start(0.03)
    http.post(f"/v1/jobs/{cancelled}/cancel")
    assert results(cancelled) == [None]
    waiting = start(0.04)
    http.put("/v1/models/arm/aliases/deployed", json={"version": "previous"})
    http.patch("/v1/models/arm", json={"keep": 0})
    baseline = http.get("/v1/models/arm/versions/3").json()["circuit"]
    assert store.circuits.has(baseline)
    (late,) = results(waiting)
    assert (late["version"], late["stale"], late["check"]["l1"]) == (5, True, pytest.approx(0.06))
    assert store.circuits.count() == 3  # The deployed one, the one before it, and the latest that passed.


def test_a_retry_makes_no_second_version_although_the_alias_has_moved(client, arm):
    push(client, arm, 0)
    once, again = (push(client, arm, 0.1, idempotency_key=f"{arm} Größe") for _ in range(2))
    assert once == again and once.promoted and client.model(arm).versions == 2


def test_aliases_and_deletion(client, arm):
    _, second = push(client, arm, 0), push(client, arm, 0.1)
    with pytest.raises(AliasMoved, match="at version 2"):
        client.promote(arm, 1, expected=1)
    assert client.promote(arm, "previous").aliases == {"deployed": 1}
    assert client.promote(arm, "latest", "trial", expected=0).aliases == {"deployed": 1, "trial": 2}
    for delete in (
        lambda: client.delete_circuit(second.circuit),
        lambda: client.delete_version(arm, 2),
        lambda: client.delete_model(arm),
    ):
        with pytest.raises(InUse, match=arm):
            delete()
    with pytest.raises(AliasMoved, match="at version 2"):
        client.delete_alias(arm, "trial", expected=1)
    client.delete_alias(arm, "trial", expected=2)
    client.delete_version(arm, 2)
    assert push(client, arm, 0.9).version == 3
    client.delete_alias(arm, "deployed")
    client.delete_model(arm)
    assert arm not in [each.name for each in client.models().items]


def test_keep_drops_files_and_never_checks(client, arm):
    made = [push(client, arm, at) for at in (0, 0.5, 0.6, 0.7)]
    client.push(f"{arm}.other", circuit=f"{arm}@3")
    client.configure_model(arm, keep=1)
    history = client.history(arm).items[::-1]
    assert [each.has_files for each in history] == [True, False, False, True]
    assert [each.check for each in history] == [each.check for each in made]
    assert client.circuit(made[2].circuit)
    for gone in (lambda: client.circuit(made[1].circuit), lambda: client.promote(arm, 2)):
        with pytest.raises(pcdist.InvalidInput, match=r"no circuit|`keep`"):
            gone()
    assert not push(client, arm, 0.8, keep=0).has_files
    assert client.configure_model(arm, keep=None).keep is None


@pytest.mark.parametrize(
    ("method", "path", "body", "rule"),
    [
        ("GET", "my arm", None, "letters, digits"),
        ("POST", "a%2Fb/versions", {"circuit": "0"}, "letters, digits"),
        ("POST", "arm/versions", {"circuit": "0", "promote": "7"}, "begins with a letter"),
        ("PUT", "arm/aliases/latest", {"version": 1}, "is not `latest`"),
        ("PUT", "arm/aliases/deployed", {"version": -1}, "Give its number"),
        ("POST", "arm/versions", {"circuit": "arm@1 2"}, "NAME@ALIAS"),
        ("GET", "arm/versions/1.5", None, "Give its number"),
    ],
)
def test_a_bad_name_gets_the_rule(http, method, path, body, rule):
    refusal(http.request(method, f"/v1/models/{path}", json=body), 422, rule)


def test_the_commands_and_the_metrics(client, arm, tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, ["models", *map(str, arguments)])
        assert result.exit_code == status, result.output
        return result.stdout

    def pushed(at, status):
        (file := tmp_path / "box.json").write_bytes(box(arm, at))
        shown = run("push", arm, file, "--promote", "deployed", "--junit", tmp_path / "junit.xml", status=status)
        return shown, [each.tag for each in ElementTree.parse(tmp_path / "junit.xml").find(".//testcase")]

    assert pushed(0, 0) == (f"{arm}@1 was added without a check. It is promoted to deployed.\n", ["system-out"])
    assert pushed(0.5, 1)[1] == ["failure"]
    watched = CliRunner().invoke(cli, ["jobs", "watch", client.version(arm).job])
    assert watched.exit_code == 1 and "failed its check against version" in watched.stdout
    metrics = client.metrics()
    assert f'pcdist_model_l1{{model="{arm}"}} 1.0' in metrics
    assert f'pcdist_model_verdict{{model="{arm}",verdict="exceeds"}} 1.0' in metrics
    assert "exceeds" in run("history", arm) and "deployed = 1" in run("list")
    assert json.loads(run("promote", arm, 2, "--json"))["aliases"] == {"deployed": 2}
    run("promote", arm, 1, "--expected", 1, status=2)
    run("push", arm, tmp_path / "absent.csv", "--junit", tmp_path / "junit.xml", status=2)
    assert "absent.csv" in ElementTree.parse(tmp_path / "junit.xml").find(".//error").text
