"""A push against the model's accepted runs, and `check` in the service and the command."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import numpy as np
import polars
import pytest

import pcdist
from benchmarks.bags import robot, write_mcap
from pcdist.client import Client
from pcdist.logs.history.wear import FIRST_RUNS
from tests.service.calls import WAIT, refusal
from tests.service.job_calls import finished, upload_table
from tests.service.models.pushes import box, command
from tests.service.processes import Serve
from tests.service.store.test_stored_data import copy_directory
from tests.shared import shared_path


def night(seed, *, current=0.0, rows=300):
    """Each night has a level of its own, so that no two have one source."""
    random = np.random.default_rng(seed)
    load = random.normal(size=rows)
    level = 5 + current + 0.1 * np.sin(2.4 * seed)
    return {
        "load": load,
        "current": level + 0.5 * load + 0.2 * random.normal(size=rows),
        "noise": random.random(rows),
    }


def csv(seed, **changes):
    return polars.DataFrame(night(seed, **changes)).write_csv().encode()


def accepted(client, model, seeds, **options):
    return [client.push(model, csv(seed), accept=True, against="none", **options) for seed in seeds]


def test_a_push_is_checked_against_the_accepted_runs(client, arm):
    accepted(client, arm, range(6), keep=0)
    healthy, faulty, next_one = (
        client.push(arm, log, promote="deployed") for log in (csv(6), csv(7, current=3), csv(8))
    )
    alone = pcdist.check([csv(seed) for seed in range(6)], csv(6))
    assert healthy.check.history.p_value == pytest.approx(alone.p_value)
    assert (healthy.check.verdict, healthy.promoted, healthy.accepted) == ("within", True, True)
    assert (faulty.check.verdict, faulty.check.history.verdict, faulty.accepted) == ("exceeds", "unusual", False)
    assert (faulty.check.causes[0].variables[0], faulty.check.history.significance) == ("current", 0.02)
    assert next_one.check.versions == [1, 2, 3, 4, 5, 6, 7]
    assert client.version(arm, 8) == faulty.model_copy(update={"has_files": False})
    brief = client.timeline(arm).nights[1]
    assert (brief.rank, brief.runs, brief.l1, next(iter(brief.columns))) == (1, 7, None, "current")

    for named in ({"threshold": 0.3}, {"given": {"load": {"min": 0}}}, {"against": 7}):
        compared = client.push(arm, csv(7, current=3), **named).check
        assert (compared.history, compared.verdict, compared.threshold) == (None, "exceeds", 0.3)
        client.configure_model(arm, keep=None)


def test_with_few_runs_the_check_says_how_many_are_missing(client, arm):
    client.push(arm, csv(0, rows=30), promote="deployed")
    check = client.push(arm, csv(1, rows=30), promote="deployed").check
    assert (check.verdict, check.history, check.missing_runs) == ("undecided", None, 3)
    assert "3 more" in check.warnings[-1] and "--accept" in check.warnings[-1]
    assert client.push(arm, csv(1, rows=30), threshold=0.3).check.missing_runs is None
    forced = client.push(arm, csv(2, current=3), promote="deployed", accept=True)
    assert (forced.promoted, client.model(arm).baseline) == (True, [1, 4])
    assert client.push(arm, night(3) | {"new": night(4)["load"]}, accept=True).accepted
    with pytest.raises(pcdist.IncompatibleCircuits):
        client.push(arm, {"other": night(3)["load"]}, accept=True)


def test_the_baseline_is_the_latest_twenty_by_date(client, arm):
    for day in [*range(10, 31), 1]:
        accepted(client, arm, [day], date=f"202603{day:02}", tags={"robot": 2})
    accepted(client, arm, [30])
    assert client.model(arm).baseline == list(range(2, 22))
    assert client.take_out(arm, 5).baseline == [1, 2, 3, 4, *range(6, 22)]
    oldest = client.baseline(arm)[0]
    assert (oldest.date, oldest.tags) == (datetime(2026, 3, 10, tzinfo=UTC), {"robot": "2"})
    assert client.start_baseline(arm, [21, 22]).baseline == [22, 21]
    assert [each.version for each in client.timeline(arm).nights if each.accepted] == [22, 21]
    assert client.accept(arm, 5).baseline == [22, 5, 21]
    assert client.promote(arm, 6).baseline == [22, 5, 6, 21]
    client.delete_version(arm, 5)
    with pytest.raises(pcdist.InvalidInput, match=f"no {arm}@99"):
        client.start_baseline(arm, [1, 99])
    assert client.model(arm).baseline == [22, 6, 21]
    with pytest.raises(pcdist.InvalidInput, match="2026-03-01"):
        client.push(arm, csv(0), date="1/3/26")


@pytest.mark.parametrize("options", [{}, {"against": "latest"}, {"promote": "deployed"}, {"promote": "field"}])
def test_a_version_that_failed_is_no_baseline_by_any_route(client, arm, options):
    client.push(arm, box(arm, 0))
    failed = [client.push(arm, box(arm, 0.6), **options) for _ in range(2)]
    assert [(each.check.baseline, each.check.verdict) for each in failed] == [(1, "exceeds")] * 2
    with pytest.raises(pcdist.InvalidInput, match="has failed its check"):
        client.push(arm, box(arm, 0.6), **options | {"against": 2})
    client.delete_version(arm, 1)
    with pytest.raises(pcdist.InvalidInput, match="no version to check against"):
        client.push(arm, box(arm, 0.6), **options)
    client.accept(arm, 2)
    assert client.push(arm, box(arm, 0.6), **options).check.baseline == 2


def test_a_roll_back_takes_out_what_only_its_promotion_had_accepted(client, arm):
    accepted(client, arm, range(2), promote="deployed")
    client.push(arm, csv(2, current=3), against="none")
    assert client.promote(arm, 3).baseline == [1, 2, 3]
    assert client.promote(arm, "previous").baseline == [1, 2]
    assert client.promote(arm, "previous").baseline == [1, 2, 3]
    client.accept(arm, 3)
    assert client.promote(arm, "previous").baseline == [1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize("named", [{}, {"threshold": 1}])
def test_wear_fails_a_push_until_it_is_accepted(client, arm, named):
    """The current rises by a seventh of what nights vary by, each night."""
    accepted(client, arm, range(FIRST_RUNS), keep=2)
    for seed in range(FIRST_RUNS, 100):
        version = client.push(arm, csv(seed, current=0.01 * (seed - FIRST_RUNS)), promote="deployed", **named)
        if version.check.wear:
            break
    assert (version.check.verdict, version.promoted, version.accepted) == ("exceeds", False, False)
    assert version.check.wear[0] in version.check.causes and version.check.wear[0].variables[0] == "current"
    assert client.model(arm).latest.wear
    worn = {"current": 0.01 * (seed - FIRST_RUNS)}
    client.accept(arm, version.version)
    assert not any(client.push(arm, csv(seed + later, **worn), **named).check.wear for later in range(1, 4))


@pytest.mark.slow
def test_a_push_whose_baseline_is_started_anew_meanwhile_is_not_accepted(local):
    client = local()
    accepted(client, "arm", range(6))
    waiting = client.push.start("arm", csv(6), promote="deployed")
    client.start_baseline("arm")
    late = client.wait(waiting)
    assert (late.check.verdict, late.stale, late.accepted) == ("within", True, False)


def test_a_model_remembers_what_is_checked(client, http, arm):
    def columns(version):
        return [each.name for each in client.dataset(version.dataset).columns]

    accepted(client, arm, range(6))
    assert client.push(arm, csv(6), drop=["noise"], variables=["load", "current"]).check.verdict == "within"
    client.configure_model(arm, variables=None)
    for source in (csv(7), night(8), upload_table(http, csv(9))):
        version = client.push(arm, source)
        assert (columns(version), version.check.verdict) == (["load", "current"], "within")
    assert columns(client.push(arm, csv(10), drop=[], against="none")) == ["load", "current", "noise"]
    assert client.model(arm).drop is None

    days = {"day": [datetime(2026, 3, 1 + row // 30) for row in range(300)]}
    client.push(arm, night(11) | days, group="day", against="none")
    assert "day" in columns(client.push(arm, night(12) | days, against="none"))


def test_recordings_are_read_with_a_models_topics_and_at_one_rate(client, http, arm, tmp_path):
    whole = write_mcap(tmp_path / "whole.mcap", robot(1))
    slower = write_mcap(tmp_path / "slower.mcap", robot(1, 1)[::3])
    rate = pcdist.load_table(whole).row_rate
    assert pcdist.load_table(slower).row_rate != rate
    at_that_rate = pcdist.load_table(slower, rate=rate).id
    assert client.check.start([whole], slower).files["run"].id == at_that_rate
    sent = http.post("/v1/check", files={"baseline": whole.read_bytes(), "run": slower.read_bytes()})
    assert sent.json()["files"]["run"]["id"] == at_that_rate

    client.push(arm, whole, topics=["/imu"])
    expected = pcdist.load_table(slower, topics=["/imu"], rate=pcdist.load_table(whole, topics=["/imu"]).row_rate)
    assert client.push(arm, slower, against="none").dataset == expected.id


@pytest.mark.parametrize("runs", [1, 4], ids=["against one version", "against the baseline"])
def test_what_a_model_leaves_out_later_is_not_lost(client, arm, runs):
    def log(seed):
        names = ("/imu.x", "/imu.turn.x", "/imu.turn.y", "/gps.x")
        return dict(zip(names, np.random.default_rng(seed).normal(size=(4, 500)), strict=True))

    for seed in range(runs):
        client.push(arm, log(seed), accept=True, against="none")
    client.configure_model(arm, topics=["/imu"], drop=["/imu.turn"])
    version = client.push(arm, client.upload_dataset(log(9)))
    assert [each.name for each in client.dataset(version.dataset).columns] == ["/imu.x"]
    assert (version.check.verdict, version.check.causes) == ("within", [])


def test_a_push_that_fails_loses_nothing_and_is_on_the_timeline(client, http, arm):
    accepted(client, arm, range(5), promote="deployed")
    before = client.model(arm)
    refusal(
        http.post(f"/v1/models/{arm}/versions?keep=0", files={"dataset": ("empty.csv", b"a,b\n")}), 422, "empty"
    )
    foreign = client.push.start(arm, {"other": night(0)["load"]}, name="wrong robot", keep=0, drop=["load"])
    with pytest.raises(pcdist.InvalidInput, match="column"):
        client.wait(foreign)
    failed, refused = client.timeline(arm).refusals
    assert (failed.name, failed.job, refused.name, refused.job) == ("wrong robot", foreign.id, "empty.csv", None)
    assert client.model(arm) == before.model_copy(update={"refusal": failed})
    assert client.dataset(foreign.files["dataset"].id) and all(
        each.has_files for each in client.history(arm).items
    )
    assert client.push(arm, csv(5)).promoted is False and client.model(arm).refusal is None


def test_check_takes_files_ids_and_versions(client, http, arm):
    accepted(client, arm, range(2), keep=1)
    ids = [client.upload_dataset(csv(seed), name=f"night {seed}").upload_id for seed in (2, 3, 9)]
    expected = pcdist.check([csv(seed) for seed in range(5)], csv(9))
    parts = [("baseline", (None, each)) for each in (f"{arm}@1", f"{arm}@latest", *ids[:2])]
    parts += [("baseline", ("fifth.csv", csv(4))), ("run", ("tonight.csv", csv(9)))]
    result = finished(http.post("/v1/check", files=parts, headers=WAIT))["result"]
    assert [each["name"] for each in result["baseline"]] == [
        f"{arm}@1",
        f"{arm}@2",
        "night 2",
        "night 3",
        "fifth.csv",
    ]
    assert result["p_value"] == pytest.approx(expected.p_value)
    assert client.check([f"{arm}@1", csv(1), *ids[:2], night(4)], ids[2]).p_value == pytest.approx(
        expected.p_value
    )
    renamed, names = csv(9).replace(b"current", b"amperes", 1), {"amperes": "current"}
    assert client.check(ids, renamed, rename=names).p_value == client.check(ids, csv(9)).p_value
    few = finished(http.post("/v1/check", json={"run": ids[2], "baseline": ids[:2]}, headers=WAIT))["result"]
    assert (few["verdict"], few["runs"]) == ("undecided", 2)

    refusal(http.post("/v1/check", json={"run": ids[2]}), 422, "`baseline`")
    refusal(http.post("/v1/check", json={"run": ids[2], "baseline": [uuid.uuid4().hex]}), 404, "no dataset")
    refusal(http.post("/v1/check", json={"run": ids[2], "baseline": ids, "threshold": 1}), 422, "threshold")
    refusal(http.post("/v1/check", files=[*parts, ("baseline", ("cut.csv", b"a,b\n"))]), 422, "cut.csv")
    client.push(f"{arm}.box", box(arm, 0))
    refusal(http.post("/v1/check", json={"run": f"{arm}.box@1", "baseline": ids}), 422, "no log")


def test_a_stored_log_keeps_the_clock_that_places_a_burst(client):
    def log(seed, burst=0):
        columns = night(seed) | {"time": [datetime(2026, 3, 1, 14) + timedelta(seconds=row) for row in range(300)]}
        columns["current"][120:150] += burst
        return polars.DataFrame(columns).write_csv().encode()

    baseline = [log(seed) for seed in range(6)]
    remote, alone = (side.check(baseline, log(6, burst=5)).causes[0] for side in (client, pcdist))
    assert (remote.text, remote.rows) == (alone.text, alone.rows) and "14:02" in remote.text


@pytest.mark.slow
def test_a_model_of_release_0_2_starts_with_what_passed_or_was_promoted(tmp_path):
    copy_directory(tmp_path / "data")
    with Serve(tmp_path) as service, Client(service.ready().url) as client:
        history = client.history("arm").items
        assert client.model("arm").baseline == [1, 2]
        assert [each.date for each in history] == [each.created_at for each in history]
        log = polars.read_parquet(client.download_dataset("arm@1", format="parquet"))
        for start in (1, 2):
            client.push("arm", log[start:], accept=True, against="none", keep=0)
        client.delete_alias("arm", "candidate")
        assert client.version("arm", 2).has_files, "its rows are all that the baseline has of it"
        assert client.configure_model("arm", threshold=None).baseline == [1, 2, 3, 4]
        assert client.push("arm", log[3:]).check.versions == [1, 2, 3, 4]
        assert not client.version("arm", 2).has_files
        assert client.push("arm", log[4:]).check.versions[:4] == [1, 2, 3, 4]
        assert [each.check for each in client.history("arm").items[-2:]] == [each.check for each in history]


@pytest.mark.parametrize("source", ["circuit", "learned"])
def test_a_push_checks_its_circuit_too(client, arm, source):
    def log(seed, inverted=False):
        x = np.random.default_rng(seed).random(1500)
        return {"x": x, "success": (x > 0.3) != inverted}

    def circuit(seed, inverted=False):
        return pcdist.fit(log(seed, inverted), min_samples_per_leaf=0.2)

    first = {"circuit": circuit(0)} if source == "circuit" else {"learner": "jpt"}
    client.push(arm, log(0), promote="deployed", **first)
    if source == "learned":
        client.push(arm, log(4), promote="deployed")
    wrong = client.push(arm, log(1), circuit=circuit(1, inverted=True), promote="deployed")
    assert (wrong.check.verdict, wrong.check.circuit.verdict, wrong.promoted) == ("exceeds", "exceeds", False)
    assert "Its circuit describes its log worse" in command("jobs", "watch", wrong.job, status=1)
    assert client.push(arm, log(2), circuit=circuit(2), promote="deployed").promoted


def test_an_outcome_and_by_hold_for_every_later_push(client, arm):
    def log(seed, rates):
        random = np.random.default_rng(seed)
        which = random.integers(2, size=6000)
        success = random.random(6000) < np.take(rates, which)
        return {"robot": np.take(["left", "right"], which), "x": random.random(6000), "success": success}

    for seed in range(4):
        client.push(arm, log(seed, (0.6, 0.6)), accept=True, against="none", promote="deployed", outcome="success")
    better = client.push(arm, log(4, (0.9, 0.9)), promote="deployed")
    assert (better.check.outcome.direction, better.promoted) == ("better", True)
    client.configure_model(arm, outcome=None, by="robot")
    worse = client.push(arm, log(5, (0.9, 0.4)), promote="deployed")
    assert {label: each.verdict for label, each in worse.check.groups.items()} == {
        "right": "exceeds",
        "left": "within",
    }
    assert not worse.promoted and client.version(arm) == worse


@pytest.fixture
def nights(tmp_path):
    (folder := tmp_path / "nights").mkdir()
    for seed in range(7):
        (folder / f"run_2026-03-0{seed + 1}.csv").write_bytes(csv(seed))
    (tmp_path / "faulty.csv").write_bytes(csv(7, current=3))
    return folder


@pytest.mark.parametrize("remote", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_command_checks(client, nights, tmp_path, remote):
    flags, files = ["--url", client.url] * remote, sorted(nights.iterdir())
    assert json.loads(command("check", files[-1], nights, "--json", *flags))["runs"] == 6
    assert "takes 4 healthy runs" in command("check", files[-1], *files[:3], *flags, status=3)
    outputs = ["--junit", tmp_path / "check.xml", "--report", tmp_path / "check.html"]
    assert "current" in command("check", tmp_path / "faulty.csv", nights, *outputs, *flags, status=1)
    assert "current" in ElementTree.parse(tmp_path / "check.xml").find(".//failure").text
    assert "faulty.csv" in (tmp_path / "check.html").read_text()
    command("check", tmp_path / "faulty.csv", nights, "--drop", "current", *flags)
    assert "also an input" in command("check", files[0], nights, "--report", files[1], *flags, status=2)
    if remote:
        job = client.check.start(nights, tmp_path / "faulty.csv")
        assert "unusual" in command("jobs", "watch", job.id, status=1)


@pytest.mark.slow
def test_the_commands_import_and_tend_a_baseline(client, arm, nights, tmp_path):
    assert "has 7 run" in command("models", "import", arm, nights, "--promote", "deployed", "--tag", "robot=r2")
    assert "2026-03-07 00:00 UTC  robot=r2" in command("models", "baseline", arm)
    shown = command("models", "push", arm, tmp_path / "faulty.csv", "--date", "2026-03-08", status=1)
    assert f"{arm}@8 failed its check against the baseline of 7 runs" in shown and f"accept {arm} 8" in shown
    assert "p-value" in command("models", "history", arm)
    assert "has 8 run" in command("models", "accept", arm, 8)
    assert "has 6 run" in command("models", "baseline", arm, "--remove", "1,8")
    assert "It is accepted as healthy." in command("models", "push", arm, tmp_path / "faulty.csv", "--accept")
    assert "has 0 run" in command("models", "baseline", arm, "--anew", "none")


@pytest.mark.slow
@pytest.mark.parametrize("held_out", range(7))
def test_six_healthy_flights_pass_the_seventh_and_stop_cut_propellers(client, arm, held_out):
    runs = shared_path("public/runs")
    listed = [line.split("\t") for line in (runs / "runs.tsv").read_text().splitlines()]
    faults = {runs / name: fault for name, fault, *_ in listed if name.startswith("quadrotor/motors/")}
    healthy = [path for path, fault in faults.items() if not fault]
    # Most names have the cut of each blade, and then the length that is left.
    both_blades = re.compile(r"cut-propeller-M3-[2-4](p5)?mm-[2-4](p5)?mm-\w+")
    cut = [path for path, fault in faults.items() if both_blades.fullmatch(fault)]
    assert (len(healthy), len(cut)) == (7, 27)

    seventh = healthy.pop(held_out)
    for path in healthy:
        command("models", "push", arm, path, "--accept", "--promote", "deployed")
    for path in cut:
        version = json.loads(command("models", "push", arm, path, "--promote", "deployed", "--json", status=1))
        assert "m3" in version["check"]["causes"][0]["variables"][0], path
    # These names do not say whether both blades were cut. Their logs lack a column, which is the first cause.
    for path in [path for path, fault in faults.items() if fault.endswith(("M3-2mm", "M3-3mm"))]:
        command("models", "push", arm, path, "--promote", "deployed", status=1)
    assert "It is promoted to deployed" in command("models", "push", arm, seventh, "--promote", "deployed")
