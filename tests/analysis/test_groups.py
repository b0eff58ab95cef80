"""Each label on its own, and evidence that only one side allows."""

import numpy as np
import pytest

import pcdist
from pcdist.analysis.compare.comparing import comparing
from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.learn.keeper import MemoryKeeper
from tests.distance.stepping import rounds
from tests.models import grasping


def fleet(seed, fault=0.0, robots=5, rows=600):
    random, number = np.random.default_rng(seed), np.repeat(np.arange(1, robots + 1), rows)
    return {
        "robot": [f"r{each}" for each in number],
        "current": random.normal(1, 0.1, len(number)) + 0.02 * number + fault * (number == 4),
    }


def test_the_worst_robot_decides():
    result = pcdist.compare(fleet(0), fleet(1, 0.3), by="robot", threshold=0.3)
    assert [group.verdict for group in result.groups.values()] == ["exceeds", *["within"] * 4]
    worst = result.groups["r4"]
    assert (result.verdict, result.l1, result.p) == ("exceeds", worst.l1, worst.p)
    assert (result.confidence, worst.confidence, result.p_value) == (0.95, 0.99, 5 * worst.p_value)
    assert result.causes[0].text.startswith("for robot = r4, current is 0.3")
    assert Comparison.model_validate_json(result.model_dump_json()) == result
    assert pcdist.compare(fleet(0), fleet(1, 0.3)).change != "unchanged"


def test_a_burst_has_its_place_in_the_whole_log():
    p, q = fleet(0, robots=2), fleet(1, robots=2)
    q["current"][900:940] += 5
    rows = pcdist.compare(p, q, by="robot").causes[0].rows
    assert (rows.first, rows.last) == (900, 939)


def test_a_label_that_one_side_lacks_exceeds_unless_it_is_rare():
    result = pcdist.compare(fleet(0, robots=2), fleet(1, robots=1), by="robot", threshold=0.3)
    assert (result.verdict, result.l1, result.groups["r2"].only_in) == ("exceeds", 2, "p")
    assert result.causes[0].text == "robot = r2 in 50% of p, and never in q"
    once = fleet(1, robots=1) | {"robot": ["r1"] * 599 + ["r9"]}
    assert pcdist.compare(fleet(0, robots=1), once, by="robot", threshold=0.3).verdict == "undecided"


def test_a_lost_robot_exceeds_also_where_the_robots_are_numbered_like_episodes():
    p, q = (fleet(0, robots=count, rows=30) | {"robot": np.repeat(np.arange(count), 30)} for count in (9, 8))
    assert pcdist.compare(p, q, by="robot", threshold=0.3).verdict == "exceeds"


def test_circuits_are_conditioned_on_each_label():
    result = pcdist.compare(grasping(), grasping(bowls=0.01, bowl_success=0.1), by="object", threshold=0.3)
    assert {label: group.l1 for label, group in result.groups.items()} == {
        "bowl": pytest.approx(1),
        "cup": pytest.approx(0),
    }
    assert (result.verdict, result.guarantee, result.p) == ("exceeds", "exact", grasping().id)
    assert pcdist.compare(grasping(), grasping(bowls=0), by="object").groups["bowl"].only_in == "p"


def test_evidence_that_only_one_side_allows_is_the_largest_change():
    p, q, given = grasping(), grasping(bowl_success=0), {"object": "bowl", "success": True}
    rows = [pcdist.sample(side, 300, seed=0) for side in (p, q)]
    for sides in ((p, q), (p, rows[1]), (rows[0], q), rows):
        result = pcdist.compare(*sides, given=given, threshold=1)
        assert (result.verdict, result.l1, result.only_in) == ("exceeds", 2, "p")
    with pytest.raises(pcdist.InvalidQuery, match="impossible"):
        pcdist.compare(q, q, given=given)


def test_each_label_s_outcome_resumes_in_another_process():
    tables = [pcdist.as_table(pcdist.sample(grasping(bowl_success=each), 600, seed=0)) for each in (0.6, 0.1)]
    keeper = MemoryKeeper()

    def build():
        return comparing(*tables, CompareOptions(by="object", outcome="success"), keeper=keeper)

    result = build().report(list(rounds(build(), anew=build))[-1]).result
    assert (result.verdict, list(result.groups)) == ("exceeds", ["bowl", "cup"])
    assert result.outcome.change == pytest.approx(-0.5, abs=0.15)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "arm"}, "must be a variable, but is 'arm'"),
        ({"by": "current"}, "at most 200 labels, but 'current' has 6,000"),
        ({"by": "robot", "group": "robot"}, "cannot be both"),
        ({"by": "robot", "outcome": "luck"}, "'luck'"),
    ],
)
def test_a_bad_question_is_refused_before_any_work(options, message):
    with pytest.raises(pcdist.InvalidQuery, match=message):
        comparing(pcdist.as_table(fleet(0)), pcdist.as_table(fleet(1)), CompareOptions(**options))
