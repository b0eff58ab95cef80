"""Two tables without a learner: whether their sources differ, by how much, and in what."""

import math
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binom, norm

import pcdist
from benchmarks import robot_logs
from benchmarks.robot_logs import ARM_CHANGES, HEALTHY_KINDS, arm_nights
from pcdist.analysis.compare.comparing import comparing
from pcdist.analysis.compare.comparison import CompareOptions, Comparison
from pcdist.learn.keeper import MemoryKeeper
from tests.distance.stepping import rounds
from tests.shared import shared_path
from tests.speeds import mostly_slow


def normal(seed, rows=1000, names="ab"):
    random = np.random.default_rng(seed)
    return tuple({name: random.normal(size=rows) for name in names} for _ in "pq")


def texts(result):
    return [cause.text for cause in result.causes]


def test_a_healthy_night_passes():
    result = pcdist.compare(*arm_nights("none", 1, 0), threshold=0.1)
    assert (result.change, result.verdict, result.causes, result.l1, result.lower) == (
        "unchanged",
        "within",
        [],
        0,
        0,
    )
    assert (result.upper, result.guarantee, result.confidence, result.noise) == (2, "statistical", 0.95, None)
    assert result.found.upper == pytest.approx(1.96 * math.sqrt(2 / 3000), rel=0.01)
    assert Comparison.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize("change", mostly_slow(ARM_CHANGES, quick={"tool_2cm", "coupling", "objects"}))
def test_each_fault_of_the_arm_has_one_clear_cause(change):
    _, truth, culprits = ARM_CHANGES[change]
    # In 3,000 rows, the faintest change is missed about once in twenty nights.
    result = pcdist.compare(*arm_nights(change, 1, 0, rows=6000 if change == "force_shift" else 3000))
    cause, *false_causes = result.causes
    assert all(each.p_value > 0.005 for each in false_causes)
    assert cause.variables[0] in culprits and cause.p_value == result.p_value <= 0.05
    assert result.found.lower == result.lower <= result.l1 <= result.found.upper
    if truth:
        assert result.lower <= truth == pytest.approx(result.l1, abs=0.13)
    if change == "tool_2cm":
        assert result.lower > 1.8 and cause.text == "x is 0.02 higher than the other columns predict"
        edges = np.array(cause.plot.axes[0].edges)
        means = [(edges[1:] + edges[:-1]) / 2 @ shares for shares in (cause.plot.p, cause.plot.q)]
        assert means[1] - means[0] == pytest.approx(0.02, abs=0.001)


def test_an_offset_is_found_in_episodes():
    result = pcdist.compare(*arm_nights("tool_2cm", 30, 5), threshold=1)
    assert (result.resplit_by, result.units, result.verdict) == ("groups", (100, 100), "exceeds")
    assert (result.causes[0].variables, list(result.left_out)) == (["x"], ["episode"])


@pytest.mark.parametrize("seed", [0, 10_009, 10_014])
def test_an_offset_on_an_arm_that_turns_all_round(seed):
    """With the last two seeds, rounding makes the equations of the network's fit indefinite."""
    result = pcdist.drift(*robot_logs.planar_arm(seed), seed=seed)
    assert result.causes[0].variables == ["y"] and result.distance.l1 == pytest.approx(1.19, abs=0.25)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        (lambda a, at: a + 5, r"a is (4\.9|5|5\.1) higher: about"),
        (lambda a, at: a * 1.5, r"a varies [45]\d% more"),
        (lambda a, at: a * 0 + 7, "a = 7 is new, in 100% of rows"),
        (lambda a, at: np.where(at % 5 < 2, np.nan, a), "a is missing in 40% of rows, up from 0%"),
        (lambda a, at: np.where(at >= 600, np.nan, a), "a is missing in 40% of rows, up from 0%"),
        (lambda a, at: a * np.nan, "a is missing in 100% of rows, up from 0%"),
        (lambda a, at: np.where(at % 10, a, np.inf), "a is infinite in 10% of rows, up from 0%"),
        (lambda a, at: np.where(at % 20, a, 0.25), "a = 0.25 is new, in 5% of rows"),
        (lambda a, at: np.where(at % 30, a, 1e6 + at), r"a is above .* in 3\.\d% of rows"),
    ],
)
def test_a_cause_reads_as_a_sentence(change, text):
    p, q = normal(0)
    (cause,) = pcdist.compare(p, q | {"a": change(q["a"], np.arange(1000))}).causes
    assert cause.variables == ["a"] and re.match(text, cause.text), cause.text
    assert sum(cause.plot.p) == pytest.approx(1, abs=1e-4)


def test_labels_and_their_ties_to_numbers_are_causes():
    assert texts(pcdist.compare(*robot_logs.new_label(1))) == ["tool = magnet is new, in 4.5% of rows"]
    p, q = normal(0)
    p["grip"], q["grip"] = (np.where(side["a"] * sign > 0, "open", "shut") for side, sign in ((p, 1), (q, -1)))
    result = pcdist.compare(p, q)
    assert set(result.causes[0].variables) == {"a", "grip"} and result.lower > 1.6


def test_two_faults_are_two_causes_and_a_follower_is_none():
    p, q = normal(0, names="abcd")
    q["a"], q["b"] = q["a"] + 1, q["b"] * 2
    for side in (p, q):
        side["d"] = side["a"] + side["d"]
    assert sorted(cause.variables for cause in pcdist.compare(p, q).causes) == [["a", "d"], ["b"]]


def geared(rows):
    """A motor, and three sensors that follow it closely."""
    p, q = normal(0, rows, ["motor", "a", "b", "c"])
    for side in (p, q):
        side |= {name: side["motor"] + side[name] / 10 for name in "abc"}
    return p, q


def test_a_gain_that_hardly_shows_in_its_own_column():
    p, q = geared(1000)
    result = pcdist.compare(p, q | {"b": 1.05 * q["b"]})
    assert re.fullmatch(r"b responds [45]\.?\d?% more to changes in the other columns", *texts(result))
    truth = np.mean(4 * norm.cdf(abs(0.05 * p["motor"]) / 0.2) - 2)
    assert result.l1 == pytest.approx(truth, abs=0.1)


def test_an_offset_in_few_episodes_is_one_cause():
    p, q = (side | {"episode": np.arange(800) // 100} for side in geared(800))
    (cause,) = pcdist.compare(p, q | {"b": q["b"] + 0.2}).causes
    assert re.fullmatch(r"b is 0\.(19|2|21) higher than the other columns predict", cause.text)


@pytest.mark.parametrize("episodes", [1, 2])
def test_a_fault_in_very_few_new_episodes_is_found(episodes):
    p, q = (side | {"episode": np.arange(1200) // 40} for side in geared(1200))
    few = {name: column[: 40 * episodes] for name, column in (q | {"b": q["b"] + 0.5}).items()}
    assert pcdist.compare(p, few).causes[0].variables[0] == "b"


def test_a_few_rows_that_fit_no_others_are_blamed_on_their_column():
    p, q = geared(3000)
    few = {name: column[:30] for name, column in (q | {"b": -q["b"]}).items()}
    assert pcdist.compare(p, few).causes[0].variables[0] == "b"


def test_rare_spikes_in_one_of_many_columns():
    p, q = normal(0, 3000, [f"c{number}" for number in range(10)])
    q["c3"][::270] += 20
    assert re.fullmatch(r"c3 is above \S+ in 0.4% of rows, up from 0%", *texts(pcdist.compare(p, q)))


def test_a_change_of_three_columns_together_is_found():
    p, q = normal(0, 1500, "abc")
    q["c"] = abs(q["c"]) * np.sign(q["a"] * q["b"])
    assert pcdist.compare(p, q).change == "changed"


@pytest.mark.parametrize("shift", [0.5, 2.0])
def test_the_size_of_a_shift(shift):
    p, q = normal(1, 4000)
    result, truth = pcdist.compare(p, q | {"b": q["b"] + shift}), 4 * norm.cdf(shift / 2) - 2
    assert truth - 0.15 < result.lower < truth == pytest.approx(result.l1, abs=0.07)


def test_units_and_the_order_of_columns_do_not_matter():
    p, q = normal(2, 500, "abc")
    q["b"] += 0.6
    first = pcdist.compare(p, q)
    for scale, offset in ((1e-200, 0), (1e200, 0), (1, 1.7e9)):
        other = pcdist.compare(*({name: side[name] * scale + offset for name in "cba"} for side in (p, q)))
        assert (other.l1, other.p_value, other.left_out) == (pytest.approx(first.l1, abs=0.02), first.p_value, {})


AT = np.arange(400)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("c", lambda night, random: 1.7e9 + 86_400 * night + np.cumsum(random.exponential(size=400))),
        ("c", lambda night, random: (1.7e18 + 1e14 * night + 1e8 * AT).astype(np.int64)),
        ("c", lambda night, random: np.full(400, 20240101 + night)),
        ("c", lambda night, random: 400 * night + AT),
        ("c", lambda night, random: 400 * night - AT / 10),
        ("c", lambda night, random: 40 * night + AT // 10),
        ("c", lambda night, random: (100 * night + AT) % 256),
        ("c", lambda night, random: random.permutation(400 * night + AT)),
        ("c", lambda night, random: [f"{each:x}" for each in random.integers(2**62, size=400)]),
        ("c", lambda night, random: np.full(400, np.nan)),
        ("c", lambda night, random: 5000 * night + np.cumsum(random.exponential(size=400))),
        ("Log date", lambda night, random: 46_082 + 7 * night + random.integers(7, size=400)),
        ("Versuch", lambda night, random: 8 * night + AT // 50),
        ("job_id", lambda night, random: [f"job-{night}-{each}" for each in AT // 5]),
        ("source_file", lambda night, random: [f"night{night}.bag"] * 400),
        ("timeStamp", lambda night, random: random.random(400) + night),
        ("t", lambda night, random: night + np.cumsum(random.exponential(size=400))),
        ("request_id", lambda night, random: random.integers(2**40, size=400)),
        ("run", lambda night, random: np.full(400, night)),
        ("night", lambda night, random: np.full(400, night)),
        ("Episode", lambda night, random: [f"n{night}e{each}" for each in AT // 20]),
    ],
)
def test_what_only_counts_rows_is_left_out_unless_it_is_named(name, column):
    random = np.random.default_rng(0)
    p, q = (side | {name: column(night, random)} for night, side in enumerate(normal(3, 400)))
    result = pcdist.compare(p, q)
    assert (list(result.left_out), result.l1, result.change) == ([name], 0, "unchanged")
    assert not any("far apart" in warning for warning in result.warnings)
    kind = "symbolic" if isinstance(p[name][0], str) else "continuous"
    assert pcdist.compare(p, q, kinds={name: kind}).left_out == {}


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("temperature", lambda random: 20 + AT / 100),
        ("c", lambda random: 20 + AT / 100 + 0.05 * random.normal(size=400)),
        ("c", lambda random: np.sort(random.normal(size=400))),
        ("c", lambda random: AT // 150),
        ("T_motor", lambda random: 40 - 10 * np.exp(-AT / 200)),
        ("tool_id", lambda random: [f"tool{random.integers(99)}"] * 400),
        ("ticks", lambda random: random.normal(0, 1e7, 400).astype(int)),
        ("cycle_time", lambda random: np.repeat(random.random(20), 20)),
        ("task_index", lambda random: np.repeat(random.integers(3, size=20), 20)),
        ("run", lambda random: AT // 10 % 2),
        ("attempt", lambda random: random.geometric(0.1, 400)),
        ("cycle_time_ns", lambda random: random.normal(2e9, 1e7, 400)),
        ("num_points", lambda random: random.normal(1e8, 1e7, 400).astype(int)),
        ("path", lambda random: random.choice(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 2), 400)),
    ],
)
def test_a_reading_stays(name, column):
    random = np.random.default_rng(0)
    p, q = (side | {name: column(random)} for side in normal(3, 400))
    assert pcdist.compare(p, q).left_out == {}


@pytest.mark.parametrize(("before", "after"), [(0.3, 0.1 + 0.2), (0.0, 0.3 - 0.1 - 0.2), (0.1, np.float32(0.1))])
def test_a_constant_that_differs_by_rounding_is_the_same(before, after):
    p, q = normal(3, 200)
    assert pcdist.compare(p | {"gain": np.full(200, before)}, q | {"gain": np.full(200, after)}).l1 == 0
    result = pcdist.compare(p | {"gain": np.full(200, before)}, q | {"gain": np.full(200, 0.31)})
    assert result.l1 == 2 and texts(result) == [f"gain is always 0.31, and was always {before:g}"]


def test_a_label_in_another_letter_case_is_the_same_unless_a_table_has_both():
    p = {"tool": ["gripper", "magnet", "Probe"] * 100}
    respelt = pcdist.compare(
        p, {"tool": ["GRIPPER", "Magnet", "probe"] * 100}, given={"tool": ["gripper", "Probe"]}
    )
    assert (respelt.change, respelt.l1) == ("unchanged", 0)
    assert "'gripper' only in p and 'GRIPPER' only in q. They count as one" in " ".join(respelt.warnings)
    both = pcdist.compare({"unit": ["m"] * 300}, {"unit": ["m"] * 150 + ["M"] * 150})
    assert texts(both) == ["unit = M is new, in 50% of rows"]


def test_counts_have_an_order():
    p, q = robot_logs.encoder_ticks(0)
    assert pcdist.compare(p, q).l1 < 0.1
    assert pcdist.compare(p, {"ticks": q["ticks"] + 150}).l1 == pytest.approx(4 * norm.cdf(0.25) - 2, abs=0.08)


def test_a_slow_column_does_not_blunt_the_test_of_the_others():
    p, q = normal(4, 2000, ["a", "temperature"])
    for side in (p, q):
        side["temperature"] = 0.1 * side["temperature"] + np.linspace(20, 30, 2000)
    healthy = pcdist.compare(p, q, threshold=0.2)
    assert (healthy.change, healthy.verdict, healthy.units) == ("unchanged", "within", (2000, 2000))
    # Three tenths of this night are warmer than any of the other, which five blocks cannot tell from chance.
    warmer = pcdist.compare(p, q | {"temperature": q["temperature"] + 3}, threshold=0.2)
    assert warmer.verdict == "undecided" and warmer.found.upper > 0.6
    episode = {"episode": np.zeros(2000, int)}
    result = pcdist.compare(p | episode, q | episode | {"a": q["a"] + 0.5}, threshold=0.2)
    assert (result.verdict, result.causes[0].variables) == ("exceeds", ["a"])
    assert pcdist.compare(p, q | {"temperature": q["temperature"] + 15}).causes[0].variables == ["temperature"]


@pytest.mark.parametrize("period", [50, 75, 600])
def test_a_repeated_motion_is_no_change_wherever_its_logs_begin(period):
    p, q = normal(0, 3000)
    for side, start in ((p, 0), (q, period // 3)):
        angle = 2 * np.pi * (start + np.arange(3000)) / period
        side["a"], side["b"] = np.sin(angle) + side["a"] / 100, np.cos(angle) + side["b"] / 100
    assert pcdist.compare(p, q).change == "unchanged"


def test_blocks_follow_the_autocorrelation():
    p, q = ({"a": lfilter([1], [1, -0.9], side["a"])} for side in normal(0, 40_000))
    assert pcdist.compare(p, q).block_length == pytest.approx(10 * (1 + 0.9) / (1 - 0.9), rel=0.25)


def test_two_single_trajectories_are_undecided_unless_they_are_far_apart():
    p, q = ({"a": np.cumsum(side["a"]), "episode": np.zeros(1000, int)} for side in normal(0))
    assert pcdist.compare(p, q | {"a": q["a"] + 50}).change == "undecided"
    assert pcdist.compare(p, q | {"a": q["a"] + 5000}).change == "changed"


def test_a_file_is_an_episode_also_beside_a_single_file(tmp_path):
    for number, side in enumerate(normal(0, 200)):
        pl.DataFrame(side).write_csv(tmp_path / f"{number}.csv")
    result = pcdist.compare(tmp_path, normal(1, 200)[0])
    assert (result.units, result.change) == ((2, 1), "undecided")


def test_few_units_allow_no_narrow_answer():
    p = {"episode": np.repeat(np.arange(6), 100), "a": np.zeros(600)}
    result = pcdist.compare(p, p, threshold=0.5)
    # If a third of the episodes had changed, six in a row would miss that more often than once in twenty times.
    assert (result.change, result.verdict) == ("unchanged", "undecided") and result.found.upper > 2 / 3


@pytest.mark.parametrize("seed", mostly_slow(range(3), quick={0}))
def test_the_two_circuits_differ_where_the_tables_do(seed):
    """A false second cause would show in the circuits too, so the test allows very few."""
    p, q = normal(seed, 2000, "abcdef")
    q["c"] += 1
    p["e"][::50] = q["e"][::50] = np.nan
    keeper = MemoryKeeper()

    def build():
        return comparing(pcdist.as_table(p), pcdist.as_table(q), CompareOptions(significance=0.002), keeper=keeper)

    result = [build().report(current) for current in rounds(build(), anew=build)][-1].result
    assert result.causes == pcdist.compare(p, q, significance=0.002).causes
    circuits = keeper.circuit(result.p), keeper.circuit(result.q)
    assert pcdist.l1(*circuits).l1 == pytest.approx(4 * norm.cdf(0.5) - 2, abs=0.12)
    first, second, *_ = pcdist.explain(*circuits).variables
    assert first.variable == "c" and second.l1 < 0.1
    assert pcdist.probability(circuits[1], {"c": {"max": 0}}) == pytest.approx(np.mean(q["c"] < 0), abs=0.02)


def test_a_time_limit_takes_fewer_rows():
    p, q = normal(0, 20_000)
    result = pcdist.compare(p, q | {"a": q["a"] + 1}, time_limit=1e-3)
    assert (result.change, result.converged) == ("changed", False) and "3,000 rows" in result.warnings[0]


def test_a_fault_between_two_of_many_columns():
    p, q = normal(0, 300, [f"c{number}" for number in range(200)])
    for side, offset in ((p, 0), (q, 0.1)):
        side["c150"] = side["c7"] + 0.1 * side["c150"] + offset
    assert pcdist.compare(p, q).causes[0].variables[0] in ("c150", "c7")


CELLS = st.sampled_from([0.0, 1.0, -1.5, 1e-300, 8e307, -8e307, math.nan, math.inf, 2.0**53])


@settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate], report_multiple_bugs=False)
@given(st.data())
def test_any_tables_get_a_consistent_answer(data):
    def table():
        random, rows = (
            np.random.default_rng(data.draw(st.integers(0, 99))),
            data.draw(st.sampled_from([1, 2, 9, 120])),
        )
        odd = {name: random.choice(data.draw(st.lists(CELLS, min_size=1, max_size=4)), rows) for name in "ab"}
        return odd | {
            "c": (c := random.normal(size=rows)),
            "d": c * data.draw(st.sampled_from([0, 1])),
            "e": random.choice(["u", "v"], rows),
        }

    result = pcdist.compare(table(), table(), threshold=0.5)
    assert 0 <= result.lower <= result.l1 <= result.found.upper <= 2
    assert bool(result.causes) == (result.change == "changed") == (result.p_value <= 0.05)
    assert Comparison.model_validate_json(result.model_dump_json()) == result


@pytest.mark.slow
def test_real_logs():
    logs = shared_path("public/logs")
    episodes = pl.concat(map(pl.read_parquet, sorted(logs.glob("g1/*.parquet"))))
    moved = episodes["observation.state"].to_numpy() + 10 * np.eye(26, dtype=np.float32)[3]
    result = pcdist.compare(logs / "g1", episodes.with_columns(pl.Series("observation.state", moved)))
    assert result.causes[0].text.startswith("observation.state[3] is 10 higher") and result.l1 == 2
    assert set(result.left_out) == {"timestamp", "frame_index", "episode_index", "index"}
    table = pcdist.load_table(logs / "ur3" / "cobotops.csv.gz")
    shuffled = np.random.default_rng(0).permutation(table.rows)
    assert (
        pcdist.compare(table.take(shuffled[:3700]), table.take(shuffled[3700:]), threshold=0.1).verdict == "within"
    )
    assert pcdist.drift(table.take(slice(3700)), table.take(slice(3700, None))).drifted


@pytest.mark.slow
def test_the_p_values_of_healthy_logs_are_even():
    """A rate of false alarms that is half as high again as stated would fail, and so would a test gone deaf."""

    def p_value(kind, seed):
        return pcdist.drift(*robot_logs.healthy(kind, seed), resplits=1, seed=seed).p_value

    p_values = np.array(
        [[p_value(kind, 100 * at + seed) for seed in range(80)] for at, kind in enumerate(HEALTHY_KINDS)]
    )
    for level in (0.05, 0.2, 0.5):
        alarms = (p_values <= level).sum(axis=1)
        assert 0.6 * level * p_values.size <= alarms.sum() <= binom.ppf(0.99, p_values.size, level)
        assert alarms.max() <= binom.ppf(0.999, 80, level)


@pytest.mark.slow
def test_the_lower_bound_holds_as_often_as_stated_and_lies_close():
    def distance(seed):
        p, q = normal(seed, 400, "a")
        return pcdist.drift(p, {"a": q["a"] + 1}, resplits=1, confidence=0.8, seed=seed).distance

    truth, distances = 4 * norm.cdf(0.5) - 2, list(map(distance, range(200)))
    bounds, estimates = np.array([(each.lower, each.l1) for each in distances]).T
    # The estimate itself would not pass for a bound.
    assert np.mean(bounds > truth) <= 0.1 < np.mean(estimates > truth)
    assert np.median(bounds) > truth - 3 * estimates.std()
