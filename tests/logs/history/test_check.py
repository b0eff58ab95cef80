"""A run against healthy runs, through `pcdist.check`."""

import doctest
import shutil
from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import binom

import pcdist
from benchmarks.bags import robot, write_mcap
from benchmarks.robot_logs import ARM_CHANGES, wandering_night
from pcdist.analysis.check import checking
from pcdist.analysis.check.checking import Checking, Run
from pcdist.computation import run as drive
from pcdist.logs.history.digest import Digest, digest
from pcdist.logs.history.result import CheckOptions
from pcdist.logs.history.runs import Runs
from pcdist.logs.history.summaries import Summaries
from pcdist_store.codec import decode, encode
from tests.shared import shared_path

NIGHTS, BAD_NIGHT = map(pcdist.examples.path, ("healthy_nights", "bad_night.csv"))
ROWS = 2000


def night(seed, rows=ROWS):
    """Slow readings whose zeros wander from run to run, a vibration and a label."""
    random = np.random.default_rng(seed)
    slow = lfilter([0.3], [1, -0.9], random.normal(size=(4, rows))) + random.normal(0, 0.2, (4, 1))
    return {
        "time": np.arange(rows) / 10,
        **dict(zip("abcd", slow, strict=True)),
        "accel": np.sin(0.5 * np.arange(rows) + random.uniform(0, 7)) + random.normal(0, 0.1, rows),
        "state": random.choice(["idle", "busy"], rows),
    }


@cache
def healthy(count=8):
    return [pcdist.as_table(night(seed)) for seed in range(count)]


def changed(column, rows, values):
    run = night(100)
    run[column][rows] = values(run[column][rows]) if callable(values) else values
    return run


def episodes(seed, length=50, success=0.95):
    random = np.random.default_rng(seed)
    sizes = random.normal(length, 4, 60).astype(int)
    along = np.concatenate([np.linspace(0, 1, size) for size in sizes])
    return {
        "episode": np.repeat(np.arange(60), sizes),
        "time": np.concatenate([np.arange(size) / 10 for size in sizes]),
        "x": along + random.normal(0, 0.01, len(along)),
        "done": (along == 1) & (random.random(len(along)) < success),
    }


def test_the_example_is_found_to_the_second():
    result = pcdist.check(NIGHTS, BAD_NIGHT)
    assert (result.verdict, result.rank, result.runs, result.guarantee) == ("unusual", 1, 11, "extrapolated")
    (cause,) = result.causes
    assert cause.text.startswith("from 02:06:10 to 02:07:30, elbow_current is about 2.")
    assert (cause.rows.first, cause.rows.last, cause.rows.clock) == (370, 450, "time")
    assert cause.rows.end - cause.rows.start == 80
    assert len(cause.plot.healthy) == 11 and cause.plot.marked == (370, 450)
    assert pcdist.CheckResult.model_validate_json(result.model_dump_json()) == result


def test_the_docstring_is_true():
    assert doctest.testmod(checking) == (0, 3)


def test_a_run_in_the_folder_is_not_its_own_baseline():
    result = pcdist.check(NIGHTS, NIGHTS / "2026-03-05.csv")
    assert (result.verdict, result.runs, result.causes) == ("usual", 10, [])
    assert "2026-03-05.csv" not in [each.name for each in result.baseline]


def test_a_copy_of_the_run_does_not_vouch_for_it():
    run = changed("b", slice(None), lambda old: old + 3)
    result = pcdist.check([*healthy(), run], run)
    assert (result.verdict, result.runs) == ("unusual", 8)
    assert result.warnings == ["run 9 is this very run, and was left out."]


@pytest.mark.parametrize("count", [4, 7])
def test_a_deterministic_simulation_admits_itself_and_no_other(count):
    verdicts = [pcdist.check([night(0, 400)] * count, night(seed, 400)).verdict for seed in (0, 1)]
    assert verdicts == ["usual", "unusual"]


def test_a_faulty_run_among_the_healthy_is_named(tmp_path):
    shutil.copytree(NIGHTS, tmp_path, dirs_exist_ok=True)
    shutil.copy(BAD_NIGHT, tmp_path)
    (warning,) = pcdist.check(tmp_path, tmp_path / "2026-03-05.csv").warnings
    assert warning.startswith("Far from the other healthy runs:") and "'bad_night.csv'" in warning


@pytest.mark.parametrize(
    ("rows", "values", "text", "span"),
    [
        (slice(900, 1000), lambda old: old + 20, "from 90 s to 99.9 s, b is about 2", (900, 999)),
        (slice(1500, None), lambda old: old + 6, "from 150 s on, b is about", (1500, 1999)),
        (slice(300, None), lambda old: old + 6, "from 30 s on, b is about", (300, 1999)),
        (slice(1234, 1235), 15, "at 123.4 s, b is about 15", (1234, 1234)),
        (slice(500, 700), np.nan, "from 50 s to 69.9 s, b is missing; healthy runs always have it", (500, 699)),
        (slice(500, 1100), 0.25, "from 50 s to 109.9 s, b is stuck at 0.25", (500, 1099)),
    ],
)
def test_what_happens_in_a_part_of_the_run_is_placed(rows, values, text, span):
    cause = pcdist.check(healthy(), changed("b", rows, values)).causes[0]
    assert cause.text.startswith(text) and (cause.rows.first, cause.rows.last) == span
    assert (cause.rows.start, cause.rows.end) == (span[0] / 10, span[1] / 10)


@pytest.mark.parametrize(
    ("column", "values", "text"),
    [
        ("b", lambda old: old + 3, "b runs at "),
        ("b", lambda old: old * 0.2, "b varies by 0.1"),
        ("b", lambda old: old + np.random.default_rng(0).normal(0, 0.5, ROWS), "b changes by 0.6"),
        ("b", 1.5, "b is stuck at 1.5; in healthy runs it varies by 0."),
        ("b", np.nan, "b has no values in this run"),
        ("accel", np.sin(np.arange(ROWS)) + np.random.default_rng(0).normal(0, 0.1, ROWS), "accel shakes 1.9"),
        ("state", lambda old: np.where(np.arange(ROWS) % 50, old, "jam"), "state is jam in 2% of rows"),
    ],
)
def test_what_lasts_is_said_plainly(column, values, text):
    result = pcdist.check(healthy(), changed(column, slice(None), values))
    (cause,) = result.causes
    assert (result.verdict, cause.variables[0], cause.rows) == ("unusual", column, None)
    assert cause.text.startswith(text)


def test_a_cause_gives_the_healthy_range():
    cause = pcdist.check(healthy(), run := changed("b", slice(None), lambda old: old + 3)).causes[0]
    means = [night(seed)["b"].mean() for seed in range(8)]
    assert [each.y[0] for each in cause.plot.healthy] == pytest.approx(means)
    own, low, _, high = cause.text.removeprefix("b runs at ").replace("; healthy runs have", "").split()
    assert list(map(float, (own, low, high))) == pytest.approx([run["b"].mean(), min(means), max(means)], abs=0.05)


def test_a_lost_and_a_new_column_are_causes():
    run = night(100)
    run["e"] = run.pop("d")
    result = pcdist.check(healthy(), run)
    assert (result.verdict, result.rank, [cause.variables for cause in result.causes]) == (
        "unusual",
        1,
        [["d"], ["e"]],
    )
    assert pcdist.check(healthy(), run, drop=["d", "e"]).verdict == "usual"
    assert pcdist.check(healthy(), run, variables=["a", "B"]).verdict == "usual"


def test_renamed_columns_are_offered_and_taken_back():
    run = changed("b", slice(900, 1000), lambda old: old + 20)
    names = {"acceleration": "accel", "the state": "state"}
    renamed = {{new: old for old, new in names.items()}.get(name, name): values for name, values in run.items()}
    assert '"acceleration": "accel"' in pcdist.check(healthy(), renamed).warnings[-1]
    baseline = [night(seed) for seed in range(5)]
    results = [
        pcdist.check(baseline, *case, kinds={"state": "symbolic"}, **options)
        for case, options in (([run], {}), ([renamed], {"rename": names}))
    ]
    assert results[0].verdict == "unusual"
    assert results[0].model_dump(exclude={"seconds"}) == results[1].model_dump(exclude={"seconds"})


def test_a_resting_sensor_may_rest_one_step_higher():
    def resting(seed, level):
        readings = np.full(ROWS, level)
        readings[np.random.default_rng(seed).choice(ROWS, 30)] = np.arange(30) / 100 + 0.3
        return night(seed) | {"load": readings}

    baseline = [digest(pcdist.as_table(resting(seed, 0.5))) for seed in range(8)]
    z = [
        Summaries(
            Runs(list("abcdefghi"), [*baseline, digest(pcdist.as_table(resting(100, level)))], ["load"])
        ).shift.z
        for level in (0.51, 0.6)
    ]
    assert z[0][-1, 0] == pytest.approx(2, rel=0.05) and z[1][-1, 0] == pytest.approx(20, rel=0.05)


def test_a_healthy_run_with_a_state_of_its_own_hides_no_small_change():
    baseline = [wandering_night(seed, "new_pose" if seed == 3 else "none") for seed in range(10)]
    result = pcdist.check(baseline, wandering_night(100, "coupling"))
    assert result.verdict == "unusual" and result.causes[0].variables == ["force_0", "force_1"]


def test_an_offset_is_named_before_the_new_states_that_it_makes():
    result = pcdist.check([wandering_night(seed) for seed in range(8)], wandering_night(50, "tool_2cm"))
    assert result.causes[0].text.startswith("x is 0.02 higher")


def test_the_column_that_is_off_in_most_ways_comes_first():
    def logged(seed):
        return night(seed) | {"steady": np.random.default_rng([seed, 1]).normal(0, 1, ROWS)}

    run = logged(100)
    run["steady"] += 30
    run["b"] += 4
    run["b"][900:1000] += 20
    assert [each.variables[0] for each in pcdist.check(map(logged, range(8)), run).causes][:2] == ["b", "steady"]


def test_a_column_that_one_healthy_run_lacks_is_still_checked():
    baseline = [{name: values for name, values in night(50).items() if name != "b"}, *healthy()]
    assert pcdist.check(baseline, night(100)).verdict == "usual"
    assert pcdist.check(baseline, changed("b", slice(None), lambda old: old + 3)).causes[0].variables == ["b"]


@pytest.mark.parametrize(
    ("options", "text"),
    [({"length": 100}, "episodes last "), ({"success": 0.3}, "the last row's done is True in 30% of episodes")],
)
def test_episodes_count(options, text):
    baseline = [episodes(seed) for seed in range(6)]
    assert pcdist.check(baseline, episodes(10)).verdict == "usual"
    assert pcdist.check(baseline, episodes(10, **options)).causes[0].text.startswith(text)


def test_names_units_and_order_of_columns_change_nothing():
    def recast(run):
        renamed = {f"reading {name}": run[name] * 1e6 + 1e9 for name in "dcba"}
        return renamed | {"accel": run["accel"] / 1e4, "STATE": run["state"], "time": run["time"]}

    runs = [*(night(seed) for seed in range(8)), changed("b", slice(900, 1000), lambda old: old + 5)]
    plain, other = pcdist.check(runs[:-1], runs[-1]), pcdist.check(list(map(recast, runs[:-1])), recast(runs[-1]))
    assert other.p_value == pytest.approx(plain.p_value, rel=1e-3) and other.causes[0].rows == plain.causes[0].rows


def test_what_names_a_run_is_left_out():
    def stamped(seed):
        return night(seed) | {"operator": [f"shift {seed}"] * ROWS, "build": np.full(ROWS, 700 + 3 * seed)}

    result = pcdist.check([stamped(seed) for seed in range(6)], stamped(100))
    assert result.verdict == "usual" and result.left_out.keys() == {"time", "operator", "build"}


def test_a_constant_counts_when_it_changes_but_not_when_it_is_rounded():
    baseline = [night(seed) | {"gain": np.full(ROWS, 0.3)} for seed in range(5)]
    assert pcdist.check(baseline, night(100) | {"gain": np.full(ROWS, 0.1 + 0.2)}).verdict == "usual"
    assert pcdist.check(baseline, night(100) | {"gain": np.full(ROWS, 0.3, np.float32)}).verdict == "usual"
    (cause,) = pcdist.check(baseline, night(100) | {"gain": np.full(ROWS, 0.31)}).causes
    assert cause.text == "gain runs at 0.31; healthy runs have 0.3"


def test_runs_may_differ_in_length_but_an_aborted_one_is_unusual():
    assert [pcdist.check(healthy(), night(100, rows)).verdict for rows in (1000, 4000)] == ["usual", "usual"]
    for rows in (1, 40):
        assert pcdist.check(healthy(), night(100, rows)).causes[0].variables[0] in ("run rows", "run duration")


def test_labels_alone_and_extreme_numbers_are_checked():
    def run(seed, share=0.5):
        random = np.random.default_rng(seed)
        return {"ok": random.random(400) < share}

    assert [pcdist.check([run(seed) for seed in range(5)], run(9, share)).verdict for share in (0.5, 0.2)] == [
        "usual",
        "unusual",
    ]
    huge = changed("b", slice(700, 703), [1e308, np.inf, -1e308])
    result = pcdist.check(healthy(), huge)
    assert result.causes[0].variables[0] == "b" and "NaN" not in result.model_dump_json()


@pytest.mark.parametrize("count", [0, 1, 3])
def test_too_few_runs_decide_nothing(count):
    result = pcdist.check(healthy()[:count], changed("b", slice(None), 99))
    assert (result.verdict, result.p_value, result.rank, result.runs) == ("undecided", None, None, count)
    assert f"Add {4 - count} more" in result.warnings[-1]


@pytest.mark.parametrize(
    ("baseline", "run", "options", "message"),
    [
        (healthy, {"x": [0.5, 0.7]}, {}, "shares no column with the healthy runs: it has 'x'"),
        (healthy, {"a": []}, {}, "In this run: .*empty"),
        (lambda: [*healthy(), {"a": []}], night(100), {}, "In run 9: .*empty"),
        (healthy, night(100), {"variables": ["nope"]}, "no column 'nope'"),
        (healthy, night(100), {"group": "nope"}, "'nope'"),
        (healthy, night(100), {"significance": 2}, "significance"),
        (lambda: night(0), night(100), {}, "a list of healthy runs"),
        (lambda: healthy()[:1] * 401, night(100), {}, "at most 400 runs"),
    ],
)
def test_bad_input_is_named(baseline, run, options, message):
    with pytest.raises(pcdist.PcdistError, match=message):
        pcdist.check(baseline(), run, **options)


def test_stored_digests_give_the_same_answer_as_rows():
    def stored(table):
        return Digest.restored(decode(encode(digest(table).state())))

    run = pcdist.as_table(changed("b", slice(900, 1000), lambda old: old + 20))
    baseline = [Run(f"run {at + 1}", lambda table=table: stored(table)) for at, table in enumerate(healthy())]
    expected = pcdist.check(healthy(), run).model_dump(exclude={"seconds"})
    results = [
        drive(Checking(baseline, Run("this run", read), CheckOptions()))
        for read in (lambda: run, lambda: stored(run))
    ]
    assert results[0].model_dump(exclude={"seconds"}) == expected
    rows = results[1].causes[0].rows
    assert results[1].p_value == expected["p_value"] and (rows.first, rows.last) == pytest.approx(
        (900, 999), abs=7
    )


@pytest.mark.parametrize(("rows", "columns"), [(100_000, 8), (3000, 30), (500, 600)])
def test_a_digest_has_about_a_megabyte(rows, columns):
    values = np.random.default_rng(0).normal(size=(columns, rows))
    table = {f"c{at}": each for at, each in enumerate(values)} | {"uuid": [f"{row:036x}" for row in range(rows)]}
    assert len(encode(digest(pcdist.as_table(table | {"episode": np.arange(rows) // 5})).state())) < 1.1e6


@pytest.mark.slow
@pytest.mark.parametrize("change", ARM_CHANGES)
def test_each_change_of_the_wandering_arm_has_its_culprit(change):
    result = pcdist.check(
        [wandering_night(seed) for seed in range(10)], wandering_night(99, change), significance=0.05
    )
    assert result.causes[0].variables[0] in ARM_CHANGES[change][2]


@pytest.mark.slow
@pytest.mark.parametrize("count", [4, 12])
def test_healthy_runs_are_flagged_no_more_often_than_stated(count):
    """At a significance of 0.2, a check that is twice too eager fails this nearly always."""
    trials, random = 120, np.random.default_rng(count)
    runs = [pcdist.as_table(night(seed, 400)) for seed in range(1000, 1300)]
    p_values = []
    for _ in range(trials):
        *baseline, run = (runs[at] for at in random.choice(len(runs), count + 1, replace=False))
        p_values.append(pcdist.check(baseline, run).p_value)
    for level in (0.02, 0.2):
        assert sum(p_value <= level for p_value in p_values) <= binom.isf(0.01, trials, level)


def test_columns_that_drop_out_together_are_one_cause():
    run = night(100)
    for name in "abc":
        run[name][1200:] = np.nan
    (cause,) = pcdist.check(healthy(), run).causes
    assert sorted(cause.variables) == ["a", "b", "c"] and "on, a is missing" in cause.text
    assert cause.text.endswith(". The same holds for b and c")


@pytest.mark.slow
def test_a_dead_sensor_does_not_change_the_rate_of_a_recordings_rows(tmp_path):
    for seed in range(5):
        messages = [each for each in robot(20, seed) if seed < 4 or each[0] != "/imu"]
        write_mcap(tmp_path / f"{seed}.mcap", messages)
    causes = pcdist.check(tmp_path, tmp_path / "4.mcap").causes
    assert causes and all(cause.variables[0].startswith("/imu") for cause in causes)


@pytest.mark.slow
@pytest.mark.parametrize("left_out", [5, 37])
def test_a_cut_propeller_is_found_on_real_flights(left_out):
    """These baselines are the hardest: each has a flight that is the only one of its day."""
    flights = shared_path("public/runs/quadrotor/motors")
    baseline = [flights / f"{number:04}.parquet" for number in (1, 2, 3, 4, 5, 36, 37) if number != left_out]
    assert pcdist.check(baseline, flights / f"{left_out:04}.parquet").verdict == "usual"
    for number in (59, 60, 61, 71, 72, 83):
        assert "m3" in pcdist.check(baseline, flights / f"{number:04}.parquet").causes[0].variables[0]
