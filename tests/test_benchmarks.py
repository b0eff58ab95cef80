"""The benchmarks refuse a wrong answer, and their page says what was measured."""

import pytest

import pcdist
from benchmarks.answers import WrongAnswer, check
from benchmarks.page import at_least, duration, times, within_memory


def test_an_answer_must_meet_the_truth_and_its_tolerance():
    distance = pcdist.Distance(l1=0.5, lower=0.4, upper=0.6, guarantee="bounded", converged=True, method="grid")
    check((0.55, 0.7), distance)
    for known in [(0.61, 0.7), (0.1, 0.39)]:
        with pytest.raises(WrongAnswer):
            check(known, distance)
    with pytest.raises(WrongAnswer):
        check((0.5, 0.5), distance.model_copy(update={"converged": False}))


def test_figures_have_three_digits_and_a_fitting_unit():
    seconds = [0.00068123, 0.25, 23.456, 600, 12_500, 1e6]
    assert list(map(duration, seconds)) == ["0.681 ms", "250 ms", "23.5 s", "10 min", "3.47 h", "11.6 days"]
    assert times(109_432.1) == "109,000×"


def test_a_target_is_judged_before_rounding():
    assert at_least("speed", 10, 10).verdict == within_memory("size", 500, 499).verdict == "met"
    assert at_least("speed", 10, 9.9999).verdict == within_memory("size", 500, 501).verdict == "**missed**"
