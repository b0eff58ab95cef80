"""`within` is earned: changes that no single score sees, and those of episodes and of order."""

import itertools
import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

import pcdist
from benchmarks.large_changes import NAMES, large_change
from pcdist.analysis.compare.comparing import comparing
from pcdist.analysis.compare.comparison import CompareOptions
from pcdist.learn.keeper import MemoryKeeper
from pcdist.logs.trees import Boosting, boosted, ranks_of
from pcdist.logs.two_sample.screening import telling_sets
from tests.distance.stepping import rounds
from tests.shared import shared_path


@pytest.fixture
def random():
    return np.random.default_rng(0)


def gate(p, q, threshold=0.3, **options):
    return pcdist.compare(p, q, threshold=threshold, **options)


def episodes(random, count=120, length=20, success=1.0, name="episode", first=0):
    lengths = random.integers(length - 2, length + 3, count)
    step = np.concatenate([np.arange(rows) for rows in lengths])
    along = step / np.repeat(lengths - 1, lengths)
    reward = (along == 1) * np.repeat(random.random(count) < success, lengths) * 1
    path = along + random.normal(0, 0.01, len(step))
    return {name: first + np.repeat(np.arange(count), lengths), "time": step / 10, "x": path, "reward": reward}


@pytest.mark.parametrize(
    "name", ["even_and_odd", "comb", "coarser_steps", "parity_of_three", "labels_paired_anew"]
)
def test_what_no_score_sees_exceeds(name):
    assert gate(*large_change(NAMES.index(name), widest=4)[1]).verdict == "exceeds"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(len(NAMES), 2 * len(NAMES)), ids=NAMES)
def test_no_large_change_is_within(seed):
    assert gate(*large_change(seed)[1]).verdict != "within"


def test_new_labels_do_not_cancel_lost_ones(random):
    p, q = ({"item_id": [f"sku{at}" for at in random.integers(first, first + 600, 8000)]} for first in (0, 300))
    result = gate(p, q)
    assert result.lower < 1 == pytest.approx(result.l1, abs=0.1) and result.verdict == "exceeds"
    assert re.fullmatch(
        r"item_id has 300 values that p never had, such as sku\d+, in 5\d% of rows", result.causes[0].text
    )


@pytest.mark.slow
def test_a_reversed_sensor_among_many(random):
    p, q = ({f"c{at}": random.normal(size=400) for at in range(70)} for _ in "pq")
    for table, tie in ((p, 0.95), (q, -0.95)):
        table["c66"] = tie * table["c3"] + 0.31 * table["c66"]
    result = gate(p, q)
    assert (result.verdict, sorted(result.causes[0].variables)) == ("exceeds", ["c3", "c66"])


def test_messages_are_labels_but_file_names_are_not(random):
    def log(share, day):
        words = np.where(random.random(800) < share, "grasp failed", "grasp done")
        messages = [f"{word} at {random.random():.6f}" for word in words]
        return {"message": messages, "image": [f"{day}_{at}.png" for at in range(800)]}

    result = gate(log(0.5, "monday"), log(0.95, "friday"))
    assert result.l1 == pytest.approx(0.9, abs=0.1) and list(result.left_out) == ["image"]
    assert result.causes[0].text.startswith("message = grasp done at # in ")


def test_a_name_alone_makes_no_clock(random):
    p, q = (
        {"stamp_delay_ms": random.normal(mean, 1, 300), "T": day + np.arange(300) / 10}
        for day, mean in ((0, 5), (99, 50))
    )
    result = gate(p, q)
    assert (result.verdict, result.left_out) == ("exceeds", {"T": "a clock"})


@pytest.mark.parametrize("name", ["task", "pick_id", "cycle_count", "Zyklus"])
def test_episodes_are_known_by_their_numbers(random, name):
    result = gate(*(episodes(random, 30, name=name, first=first) for first in (0, 30)), significance=0.01)
    assert (result.change, result.units, result.left_out[name]) == (
        "unchanged",
        (30, 30),
        "tells the episodes apart",
    )


@pytest.mark.parametrize("name", ["trial", "task_id"])
def test_a_run_that_fills_its_log_does_not_hide_its_episodes(random, name):
    p, q = (episodes(random, 60, length, name=name) for length in (10, 20))
    result = gate(*({"run": np.full(len(log["x"]), run)} | log for run, log in enumerate((p, q))))
    assert (result.verdict, result.units, result.left_out["run"]) == (
        "exceeds",
        (60, 60),
        "names the log or its day",
    )


def test_ids_that_give_way_to_one_label_are_told_by_that_label(random):
    p, q = (np.array([f"part{each}" for each in random.integers(10**9, size=400)], object) for _ in "pq")
    q[::2] = "unknown"
    assert gate({"part": p}, {"part": q}).causes[0].text == "part = unknown is new, in 50% of rows"


def test_slower_episodes_exceed(random):
    result = gate(episodes(random, length=21), episodes(random, length=41))
    assert (result.verdict, result.l1, result.causes[0].text[:32]) == (
        "exceeds",
        2,
        "episodes last 4 s, up from 2; ep",
    )


@pytest.mark.slow
def test_durations_come_from_written_times_too(random):
    def log(pace):
        table = episodes(random)
        times = [datetime(2026, 1, 5) + timedelta(seconds=pace * at) for at in range(len(table["x"]))]
        return pl.DataFrame(table | {"time": times}).write_csv().encode()

    result = gate(log(1), log(2))
    assert result.verdict == "exceeds" and re.match(r"episodes last 3\d s, up from 19", result.causes[0].text)


def test_the_size_is_the_larger_of_the_rows_and_the_episodes(random):
    result = gate(episodes(random, success=0.95), episodes(random, success=0.3))
    assert result.verdict == "exceeds" and result.lower < 1.3 == pytest.approx(result.l1, abs=0.25)
    assert re.match(r"the last row's reward = 1 in \d\d% of episodes, down from 9\d%", result.causes[0].text)


def test_four_longer_episodes_are_too_few_to_prove_and_too_many_to_pass(random):
    p, q = ({"episode": np.repeat(np.arange(4), rows), "x": random.normal(size=4 * rows)} for rows in (50, 100))
    result = gate(p, q)
    assert (
        result.change == "undecided" and "It seems that episodes have 100 rows, up from 50" in result.warnings[-1]
    )


@pytest.mark.parametrize("side", "pq")
def test_a_burst_is_found_with_its_place(random, side):
    tables = {name: {"force": random.normal(size=20_000)} for name in "pq"}
    tables[side]["force"][9000:9320] += 1000
    result = gate(tables["p"], tables["q"], 0.025)
    (cause,) = result.causes
    assert (cause.side, cause.rows.first, cause.rows.last) == (side, 9000, 9319)
    assert cause.text.startswith("force is 1000 higher from row 9,000 to row 9,319")
    assert result.l1 == pytest.approx(0.032) and result.verdict != "within"


def test_a_step_is_told_with_its_height_and_its_time(random):
    at = np.arange(3000)
    p, q = ({"time": at / 10, "duration": random.normal(size=3000) + step * (at >= 2500)} for step in (0, 3))
    (cause,) = gate(p, q).causes
    assert re.fullmatch(r"duration steps up by (2\.9|3|3\.1) from 2\d\d\.?\d? s on \(from row 2,\d+\)", cause.text)
    assert cause.rows.first == pytest.approx(2500, abs=5) and cause.rows.start == cause.rows.first / 10


def test_sorting_a_table_is_no_step(random):
    p, q = ({"x": random.normal(size=2000), "tool": random.choice(["a", "b"], 2000)} for _ in "pq")
    assert gate(p, q | {"tool": np.sort(q["tool"])}, significance=0.01).change == "unchanged"


def test_a_frequency_counts_where_there_is_a_clock(random):
    at = np.arange(3000)
    p, q = ({"accel": np.sin(step * at) + random.normal(0, 0.1, 3000)} for step in (1.1, 2.3))
    result = gate(p | {"time": at / 100}, q | {"time": at / 100})
    assert (result.verdict, result.causes[0].text) == ("exceeds", "accel oscillates at 37 Hz, up from 18")
    other_rate = gate(p | {"time": at / 100}, q | {"time": at * 2.3 / 110})
    assert other_rate.change == "unchanged" and "different rates" in other_rate.warnings[0]


def test_a_clock_does_not_add_the_neighbours_to_a_row_s_size(random):
    p, q = ({"time": np.arange(4000) / 10, "ok": random.random(4000) < share} for share in (0.9, 0.6))
    assert gate(p, q).l1 == pytest.approx(0.6, abs=0.06)


def test_a_slow_topic_that_is_held_is_no_evidence(random):
    p, q = (
        {
            "time": np.arange(4000) / 100,
            "x": random.normal(size=4000),
            "held": np.repeat(random.normal(size=200), 20),
        }
        for _ in "pq"
    )
    result = gate(p, q, significance=0.01)
    assert result.change == "unchanged" and result.units[0] <= 40


def test_repeated_rows_count_once_but_a_frozen_logger_is_a_change(random):
    p, q = (
        dict(zip("abc", random.normal(size=(3, 200))[:, random.integers(200, size=2000)], strict=True))
        for _ in "pq"
    )
    result = gate(p, q, significance=0.01)
    assert (result.change, result.units) == ("unchanged", (200, 200)) and "repeat their rows" in result.warnings[0]
    is_frozen = random.random(2000) < 0.6
    assert (
        gate(p, {name: np.where(is_frozen, column[0], column) for name, column in q.items()}).verdict == "exceeds"
    )


def test_a_constant_that_changes_between_single_episodes(random):
    p, q = (
        {"episode": np.zeros(900, int), "gain": np.full(900, gain), "drift": np.cumsum(random.normal(size=900))}
        for gain in (0.3, 9.5)
    )
    result = gate(p, q)
    assert (result.verdict, [cause.variables for cause in result.causes]) == ("exceeds", [["gain"]])


def test_a_column_that_was_empty_is_named_with_its_new_label(random):
    p, q = ({"x": random.normal(size=200)} for _ in "pq")
    result = gate(p | {"fault": [None] * 200}, q | {"fault": ["jam", None] * 100})
    assert result.empty == {"fault": "p"} and result.causes[0].text.endswith("it now holds jam")


@pytest.mark.slow
def test_the_further_tests_resume_in_another_process(random):
    tables = [pcdist.as_table(episodes(random, 60, 5, success)) for success in (0.95, 0.3)]
    keeper = MemoryKeeper()

    def build():
        return comparing(*tables, CompareOptions(), keeper=keeper)

    resumed, whole = build().report(list(rounds(build(), anew=build))[-1]).result, pcdist.compare(*tables)
    assert resumed.causes and (resumed.causes, resumed.lower) == (whole.causes, whole.lower)


def test_the_search_finds_the_pair_and_the_triple_that_differ(random):
    values, sides = random.normal(size=(12, 1024)), random.permutation(np.tile([-1.0, 1.0], 512))
    values[7] = abs(values[7]) * np.sign(values[2]) * sides
    values[9] = abs(values[9]) * np.sign(values[0] * values[4]) * sides
    assert set(telling_sets(ranks_of(values), sides)) == {(2, 7), (0, 4, 9)}


def test_the_trees_learn_a_function_and_not_its_noise(random):
    values, boosting = random.normal(size=(3, 4000)), Boosting(trees=60, depth=4, rate=0.3, patience=3)
    truth, noise = np.sign(values[0]) * (2 * norm.cdf(values[1])), random.normal(size=4000)
    for signal, most in ((truth, 0.08), (0 * truth, 0.005)):
        prediction = boosted(ranks_of(values), signal + noise, np.arange(3000), boosting)
        assert np.mean((prediction - signal)[3000:] ** 2) < most


@pytest.mark.slow
def test_real_logs_say_no_more_and_no_less_than_they_can():
    logs = shared_path("public/logs")
    for pair in itertools.combinations(sorted(logs.glob("g1/*.parquet")), 2):
        assert gate(*pair).change == "undecided"
    result = gate(*[logs / "ur3" / "cobotops.csv.gz"] * 2)
    assert result.verdict == "within" and "very same rows" in result.warnings[-1]


def test_columns_that_go_missing_together_are_one_cause(random):
    p, q = ({name: random.normal(size=200) for name in "abcd"} for _ in "pq")
    (cause,) = gate(p, q | dict.fromkeys("abc", np.full(200, np.nan)), significance=0.01).causes
    assert cause.text == "a is missing in 100% of rows, up from 0%; b and c changed with it"
