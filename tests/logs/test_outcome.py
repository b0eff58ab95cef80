"""Better or worse under the same conditions."""

import numpy as np
import pytest
from scipy import stats

import pcdist
from benchmarks import outcomes
from benchmarks.outcomes import Case, Night
from tests.models import grasping


@pytest.fixture
def random():
    return np.random.default_rng(0)


def nights(seed=0, rows=2500, **after):
    return outcomes.pair(Case(Night(**after), rows=rows), seed)


def test_one_object_that_fails_exceeds_and_is_named():
    result = pcdist.compare(*nights(bowls=0), outcome="success")
    truth = outcomes.true_change(Case(Night(bowls=0)))
    assert (result.verdict, result.outcome.direction, result.outcome.uncovered) == ("exceeds", "worse", 0)
    assert result.outcome.change == pytest.approx(truth, abs=0.03) and result.l1 == pytest.approx(
        -2 * truth, abs=0.07
    )
    assert result.causes[0].text.startswith("for object = bowl, success fell from 6") and result.causes[
        0
    ].plot.q == [1, 0]


def test_an_improvement_passes():
    result = pcdist.compare(*nights(bowls=0)[::-1], outcome="success")
    assert (result.verdict, result.outcome.direction) == ("within", "better")
    assert pcdist.compare(*nights(bowls=0)[::-1], outcome="success", better=False).verdict == "exceeds"


def test_harder_orders_are_no_change_but_get_a_word():
    p, q = nights(mix=(0.1, 0.2, 0.7), reach=0.68, rows=6000)
    result = pcdist.compare(p, q, outcome="success")
    assert q["success"].mean() < p["success"].mean() - 0.1
    assert result.verdict == "within" and "the other columns account for that" in result.warnings[0]


def test_a_column_that_follows_from_the_outcome_does_not_excuse_a_loss(random):
    p, q = (
        log | {"lift": 0.2 * log["success"] + random.normal(0, 0.01, 1000)} for log in nights(bowls=0, rows=1000)
    )
    result = pcdist.compare(p, q, outcome="success")
    assert result.verdict == "undecided" and "predict nearly every trial" in result.warnings[0]


@pytest.mark.parametrize("steps", [[4], range(2, 10), [9]])
def test_an_episode_s_outcome_may_pass_or_stay(random, steps):
    episode, step = np.divmod(np.arange(2000), 10)
    happened = [random.random(200) < share for share in (0.95, 0.6)]
    p, q = ({"episode": episode, "flag": own[episode] & np.isin(step, steps)} for own in happened)
    outcome = pcdist.compare(p, q, outcome="flag").outcome
    assert outcome.change == pytest.approx(happened[1].mean() - happened[0].mean())


def test_a_few_trials_that_never_end_are_not_within(random):
    p, q = random.normal(5, 1, (2, 2000))
    q[:60] = np.inf
    result = pcdist.compare({"seconds": p}, {"seconds": q}, outcome="seconds", better="low")
    assert result.verdict == "undecided" and "infinite or missing in 3% of trials" in result.warnings[-1]


def test_a_rare_object_that_fails_exceeds_although_the_whole_hardly_moves(random):
    things = random.choice(["cup", "egg"], (2, 3000), p=[0.97, 0.03])
    p, q = (
        {"object": own, "ok": random.random(3000) < np.where(own == "egg", eggs, 0.9)}
        for own, eggs in zip(things, (0.9, 0.3), strict=True)
    )
    result = pcdist.compare(p, q, outcome="ok")
    assert result.outcome.lower > -0.05 and (result.verdict, result.causes[0].variables) == (
        "exceeds",
        ["object", "ok"],
    )


def test_without_conditions_it_is_welchs_interval(random):
    p, q = random.normal(5, 1, 400), random.normal(5.5, 2, 300)
    outcome = pcdist.compare({"seconds": p}, {"seconds": q}, outcome="seconds", better="low").outcome
    assert (outcome.lower, outcome.upper) == pytest.approx(
        stats.ttest_ind(q, p, equal_var=False).confidence_interval(), abs=0.002
    )
    assert outcome.margin == pytest.approx(p.std() / 5, rel=0.05) and outcome.direction == "worse"


@pytest.mark.parametrize("named", [lambda at: f"s{at}", int])
def test_trials_of_one_scenario_are_paired_in_any_order(random, named):
    usual, order = random.uniform(3, 12, 100), random.permutation(100)
    p, q = (usual + slower + random.normal(0, 0.03, 100) for slower in (0, 0.15))
    tables = (
        {"scenario": list(map(named, own)), "time_taken": times[own]}
        for times, own in ((p, np.arange(100)), (q, order))
    )
    result = pcdist.compare(*tables, outcome="time_taken", better="low", margin=0.1)
    assert (result.outcome.lower, result.outcome.upper) == pytest.approx(
        stats.ttest_rel(q, p).confidence_interval(), abs=0.001
    )
    assert result.verdict == "exceeds" and result.l1 > 1.5


def test_conditions_that_p_never_saw_are_left_out(random):
    p, q = nights(rows=1500)
    is_new = random.random(1500) < 0.3
    for changed in ({"object": np.where(is_new, "egg", q["object"])}, {"y": np.where(is_new, q["y"] + 2, q["y"])}):
        result = pcdist.compare(
            p, q | changed | {"success": q["success"] & ~is_new}, outcome="success", margin=0.1
        )
        assert result.verdict == "within" and result.outcome.uncovered == pytest.approx(is_new.mean(), abs=0.01)
    result = pcdist.compare(p, q | {"y": q["y"] + 2}, outcome="success")
    assert (result.verdict, result.outcome.uncovered, result.outcome.change) == ("undecided", 1, None)


def test_a_result_or_a_version_is_not_held_alike(random):
    p, q = (
        log
        | {
            "reward": log["success"] * 2.5,
            "why": np.where(log["success"], "none", random.choice(["slip", "miss"], 800)),
            "build": [build] * 800,
        }
        for log, build in zip(nights(bowls=0, rows=800), ("old", "new"), strict=True)
    )
    result = pcdist.compare(p, q, outcome="success")
    assert (result.verdict, set(result.left_out)) == ("exceeds", {"reward", "why", "build"})


def test_outcomes_that_go_missing_do_not_pass(random):
    p, q = ({"ok": (random.random(3000) < 0.9) * 1.0} for _ in "pq")
    result = pcdist.compare(p, {"ok": np.where(np.arange(3000) % 3, q["ok"], np.nan)}, outcome="ok")
    assert result.verdict == "undecided" and "missing in 33% of trials" in result.warnings[-1]


def test_an_episode_s_outcome_is_its_last_row_under_the_conditions_of_its_first(random):
    def log(share):
        ends = np.column_stack([np.zeros((100, 4)), random.random(100) < share]).ravel()
        return {"episode": np.arange(500) // 5, "reward": ends, "height": ends + random.normal(0, 0.01, 500)}

    result = pcdist.compare(log(0.95), log(0.3), outcome="reward")
    assert (result.verdict, result.units) == (
        "exceeds",
        (100, 100),
    ) and result.outcome.lower < -0.65 < result.outcome.upper


def test_a_few_flawless_trials_prove_nothing():
    for value in (True, False):
        assert pcdist.compare({"ok": [value] * 20}, {"ok": [value] * 20}, outcome="ok").verdict == "undecided"


def test_two_circuits_are_compared_exactly_under_drawn_conditions():
    before = grasping()
    assert pcdist.compare(before, grasping(bowls=0.8), outcome="success").outcome.change == pytest.approx(
        0, abs=1e-12
    )
    result = pcdist.compare(before, grasping(bowls=0.8, bowl_success=0.2), outcome="success")
    assert (
        result.outcome.lower < 0.8 * (0.2 - 0.6) < result.outcome.upper
        and result.lower < 0.64 < result.upper < 0.66
    )
    assert result.verdict == "exceeds" and [cause.text for cause in result.causes] == [
        "for object = bowl, success fell from 60% to 20%"
    ]
    assert pcdist.compare(grasping(bowls=0), before, outcome="success").outcome.uncovered == pytest.approx(
        0.3, abs=0.01
    )


def test_a_circuit_beside_a_log():
    rows = pcdist.sample(grasping(bowl_success=0.2), 2000, seed=0)
    result = pcdist.compare(grasping(), rows, outcome="success")
    assert result.verdict == "exceeds" and result.outcome.change == pytest.approx(0.3 * -0.4, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "luck"}, "must be a variable, but is 'luck'"),
        ({"outcome": "object"}, "Name that label as `better`"),
        ({"outcome": "object", "better": "cap"}, "must be high, low, or a value of 'object'"),
        ({"outcome": "episode length"}, "'episode length'"),
        ({"margin": 0.1}, "are for an `outcome`"),
    ],
)
def test_a_bad_question_is_refused(options, message):
    for sides in (nights(rows=20), (grasping(), grasping())):
        with pytest.raises(pcdist.InvalidInput, match=message):
            pcdist.compare(*sides, **options)


@pytest.mark.slow
def test_the_interval_holds_as_often_as_stated_while_the_mix_moves():
    """At 80%, an interval that is a quarter too narrow or too wide would fail."""
    case = Case(Night(mix=(0.2, 0.6, 0.2), reach=0.72, bowls=0.6), rows=600)
    found = [
        pcdist.compare(*outcomes.pair(case, seed), outcome="success", confidence=0.8).outcome
        for seed in range(250)
    ]
    assert np.mean([each.lower <= outcomes.true_change(case) <= each.upper for each in found]) == pytest.approx(
        0.8, abs=0.075
    )
