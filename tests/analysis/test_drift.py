import math

import numpy as np
import pytest
from scipy.signal import lfilter

import pcdist
from pcdist.analysis.drift.drift_result import DriftOptions, DriftResult
from pcdist.analysis.drift.drifting import Drift
from pcdist.examples import path
from tests.distance.stepping import rounds

QUICK = {"significance": 0.2, "resplits": 1}
SEEDS = 200


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("PCDIST_THREADS", "1")


def independent(generator, rows=200):
    return {"x": generator.normal(size=rows), "grasp": generator.choice(["top", "left"], rows)}


def trajectory(generator, rows=1500):
    return {"x": lfilter([math.sqrt(1 - 0.9**2)], [1, -0.9], generator.normal(size=rows + 100))[100:]}


def episodes(generator):
    episode = generator.permutation(np.repeat(np.arange(12), 25))
    return {"episode": episode, "x": generator.normal(size=12)[episode] + 0.3 * generator.normal(size=300)}


def alarm_rate(source, seeds=SEEDS, shift=0.0, **options):
    alarms = 0
    for seed in range(seeds):
        generator = np.random.default_rng(seed)
        p, q = source(generator), source(generator)
        alarms += pcdist.drift(p, q | {"x": q["x"] + shift}, seed=seed, **QUICK | options).drifted
    return alarms / seeds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "options"), [(independent, {}), (trajectory, {}), (episodes, {"group": "episode"})]
)
def test_false_alarms_come_at_the_stated_rate(source, options):
    assert alarm_rate(source, **options) == pytest.approx(0.2, abs=2.5 * math.sqrt(0.2 * 0.8 / SEEDS))


def test_single_rows_of_a_trajectory_would_raise_many_more():
    assert alarm_rate(trajectory, 20, block_length=1) > 0.6


@pytest.mark.parametrize("source", [independent, trajectory])
def test_a_shift_is_found(source):
    assert alarm_rate(source, 10, shift=1.2, significance=0.05) >= 0.9


def test_the_defaults_find_the_change_in_the_example_tables():
    assert pcdist.drift(path("robot_before.csv"), path("robot_after.csv"), resplits=19, seed=0).drifted


def test_a_named_learner_gives_the_distance_of_its_models_but_not_the_p_value():
    generator = np.random.default_rng(0)
    p, q = independent(generator), independent(generator, 150)
    result = pcdist.drift(p, q, "jpt", resplits=19)
    assert result.distance.l1 == pytest.approx(pcdist.l1(pcdist.fit(p), pcdist.fit(q)).l1, abs=1e-3)
    assert result.p_value == pcdist.drift(p, q, seed=result.seed).p_value
    assert result.noise.lower < result.noise.median < result.noise.upper
    assert (result.resplit_by, result.units, result.warnings) == ("rows", (200, 150), [])
    assert pcdist.drift(p, q, "jpt", resplits=19, seed=result.seed).resplits == result.resplits
    assert DriftResult.model_validate_json(result.model_dump_json()) == result


def test_without_a_learner_the_distance_is_that_of_compare():
    generator = np.random.default_rng(0)
    p, q = independent(generator, 500), independent(generator, 500)
    q["x"] += 1
    result, compared = pcdist.drift(p, q, seed=3), pcdist.compare(p, q, seed=3)
    assert (result.verdict, result.p_value, result.causes[0].text) == (
        "changed",
        compared.p_value,
        compared.causes[0].text,
    )
    assert (result.distance.lower, result.distance.upper, result.distance.guarantee) == (
        compared.lower,
        2,
        "statistical",
    )
    assert len(result.resplits) == 99 and result.noise.upper < 0.2 < result.distance.lower


@pytest.mark.parametrize(
    ("episodes", "significance", "verdict"),
    [
        (1, 0.05, "undecided"),
        (3, 0.05, "undecided"),
        (4, 0.05, "changed"),
        (4, 0.01, "undecided"),
        (5, 0.01, "changed"),
    ],
)
def test_a_test_that_could_not_have_rejected_is_undecided(episodes, significance, verdict):
    p = {"trip": np.repeat(np.arange(episodes), 50), "x": np.random.default_rng(0).normal(size=50 * episodes)}
    result = pcdist.drift(p, p | {"x": p["x"] + 100}, group="trip", significance=significance)
    assert (result.verdict, result.drifted) == (verdict, {"changed": True}.get(verdict))
    if verdict == "changed":
        assert result.p_value == pytest.approx(2 / math.comb(2 * episodes, episodes))
    else:
        assert pcdist.compare(p, p, group="trip", significance=significance, threshold=1.9).verdict == "undecided"


def test_a_small_significance_takes_more_permutations():
    p = independent(np.random.default_rng(0))
    assert pcdist.drift(p, p | {"x": p["x"] + 3}, significance=2e-4).p_value < 1e-4


@pytest.mark.parametrize(
    ("source", "options", "warning"),
    [
        (trajectory, {}, "Neighbouring rows are alike in 'x', so the test counted each block"),
        (trajectory, {"block_length": 1}, "false alarms may be more frequent"),
        (independent, {"block_length": 100}, "have 2 and 2 blocks"),
    ],
)
def test_warnings(source, options, warning):
    generator = np.random.default_rng(0)
    assert warning in " ".join(pcdist.drift(source(generator), source(generator), **QUICK | options).warnings)


def test_a_respelt_label_is_not_taken_for_drift_without_a_warning():
    p, q = {"grasp": ["top", "left"] * 50}, {"grasp": ["Top", "left"] * 50}
    assert "'top' only in p and 'Top' only in q" in " ".join(pcdist.drift(p, q, **QUICK).warnings)


def test_groups_stay_whole_and_out_of_the_models():
    p = {"day": ["2024-01-01", "2024-01-02"] * 3, "x": [1, 2] * 3}
    result = pcdist.drift(p, p, "jpt", group="day", resplits=30, seed=0)
    assert (result.resplit_by, result.units, result.distance.l1) == ("groups", (2, 2), 0)
    assert {each.l1 for each in result.resplits} == {0, 2}


def test_variables_and_given_narrow_the_test():
    generator = np.random.default_rng(0)
    p, q = independent(generator, 400), independent(generator, 400)
    q["x"] += 3 * (q["grasp"] == "top")
    scopes = [
        {"variables": ["x"]},
        {"variables": ["grasp"]},
        {"given": {"grasp": "top"}},
        {"given": {"grasp": "left"}, "variables": ["x"]},
    ]
    assert [pcdist.drift(p, q, resplits=19, seed=0, **scope).drifted for scope in scopes] == [
        True,
        False,
        True,
        False,
    ]


def test_evidence_must_be_possible_in_the_tables_but_not_in_every_resplit():
    p = {"x": [1, 2, 3], "grasp": ["top", "left", "left"]}
    result = pcdist.drift(p, p, "jpt", given={"grasp": "top"}, resplits=9, seed=0)
    assert (0, 2) in {(each.lower, each.upper) for each in result.resplits}
    with pytest.raises(pcdist.InvalidQuery, match="In q: `given` holds in no row"):
        pcdist.drift(p, p | {"grasp": ["left"] * 3}, given={"grasp": "top"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "run"}, "no column 'run'"),
        ({"group": "x", "variables": ["x"]}, "left out of the comparison"),
        ({"group": "x", "block_length": 5}, "not both"),
        ({"variables": ["y"]}, "no column 'y'"),
        ({"given": {"y": 1}}, "'y'"),
        ({"learner": {"kind": "jpt", "targets": ["y"]}}, "no column 'y'"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(options, message):
    table = pcdist.as_table(independent(np.random.default_rng(0)))
    with pytest.raises(pcdist.InvalidInput, match=message):
        Drift(table, table, DriftOptions.checked(**options))


@pytest.mark.parametrize("learner", [None, "jpt"])
def test_drift_resumes_from_every_checkpoint_in_another_process(learner):
    generator = np.random.default_rng(0)
    p, q = independent(generator), independent(generator)
    tables = pcdist.as_table(p), pcdist.as_table(q := q | {"x": q["x"] + 1})

    def build():
        return Drift(*tables, DriftOptions(learner=learner, resplits=2, seed=5))

    reports = [build().report(current) for current in rounds(build(), anew=build)]
    assert len(reports) > 6 and [each.progress for each in reports] == sorted(each.progress for each in reports)
    resumed, whole = reports[-1].result, pcdist.drift(p, q, learner, resplits=2, seed=5)
    assert (resumed.resplits, resumed.causes, resumed.distance.lower) == (
        whole.resplits,
        whole.causes,
        whole.distance.lower,
    )
