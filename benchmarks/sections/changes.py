"""How often a change between two logs is found, and how often one is claimed that is not there."""

import math
import statistics
from collections.abc import Callable
from functools import partial

import pcdist
from benchmarks import robot_logs
from benchmarks.change_peers import boosted_classifier, ks_by_column
from benchmarks.page import Figures, Part, Target, paragraph, table, target
from benchmarks.robot_logs import ARM_CHANGES, HEALTHY_KINDS, SMALL_CASES, Pair, arm_nights
from benchmarks.timing import side_by_side

TITLE = "Finding changes in logs"
NEEDS_SHARED = False
FIRST_SEED = 30_000
"""The method was developed on lower seeds."""
ALPHA = 0.05
IN_EPISODES = ("none", "tool_3mm", "tool_2cm")
UNCHANGED = {"clock": robot_logs.clock, "encoder_ticks": robot_logs.encoder_ticks}
WANTED = dict.fromkeys(["four_gaussians", "new_label", "small_batch", "dead_sensor"], 0.95)
PUBLISHED = {"ripples_1d": 0.88, "ripples_2d": 0.81}

CASES: dict[str, tuple[Callable[[int], Pair], int]] = {
    **{kind: (partial(robot_logs.healthy, kind), 400) for kind in HEALTHY_KINDS},
    **{
        change: (partial(arm_nights, change, 1), 60 if change == "none" else 30)
        for change in ["none", *ARM_CHANGES]
    },
    **{f"{change} in episodes": (partial(arm_nights, change, 30), 20) for change in IN_EPISODES},
    **{
        name: (make, 300 if name in PUBLISHED else 20 if name == "planar_arm" else 100)
        for name, (make, _, _) in SMALL_CASES.items()
    },
    **{name: (make, 40) for name, make in UNCHANGED.items()},
}
TRUTHS = {name: truth for name, (_, truth, _) in ARM_CHANGES.items()}
TRUTHS |= {f"{name} in episodes": TRUTHS.get(name, 0.0) for name in IN_EPISODES}
TRUTHS |= {name: truth for name, (_, _, truth) in SMALL_CASES.items()}
TRUTHS |= dict.fromkeys([*HEALTHY_KINDS, *UNCHANGED, "none"], 0.0)


def measure(quick: bool) -> Figures:
    with side_by_side() as pool:
        return {
            name: _summary(
                name,
                list(pool.map(partial(_judged, name), range(FIRST_SEED, FIRST_SEED + (2 if quick else pairs)))),
            )
            for name, (_, pairs) in CASES.items()
        }


def _judged(name: str, seed: int) -> Figures:
    p, q = CASES[name][0](seed)
    result = pcdist.drift(p, q, seed=seed)
    return {
        "found": result.drifted is True,
        "first": result.causes[0].variables[0] if result.causes else None,
        "l1": result.distance.l1,
        "lower": result.distance.lower,
        "ks": bool(ks_by_column(p, q) <= ALPHA),
        "classifier": bool(boosted_classifier(p, q) <= ALPHA),
    }


def _summary(name: str, pairs: list[Figures]) -> Figures:
    culprits, truth = ARM_CHANGES.get(name.removesuffix(" in episodes"), (0, 0, ()))[2], TRUTHS[name]
    firsts = [pair["first"] for pair in pairs if pair["first"]]
    return {
        "pairs": len(pairs),
        **{test: statistics.mean(pair[test] for pair in pairs) for test in ("found", "ks", "classifier")},
        "with_cause": len(firsts) / len(pairs),
        "right": statistics.mean(first in culprits for first in firsts) if culprits and firsts else None,
        **{size: statistics.median(pair[size] for pair in pairs) for size in ("l1", "lower")},
        "under": statistics.mean(pair["l1"] < (0.1 if name in UNCHANGED else 0.05) for pair in pairs),
        "above": None if truth is None else sum(pair["lower"] > truth for pair in pairs),
    }


def render(figures: Figures) -> Part:
    method = """This is the share of pairs flagged at 5% by `drift`, by Kolmogorov-Smirnov (KS) on each column
    with Bonferroni, and by boosted trees. The logs are simulated by `benchmarks/robot_logs.py`, on seeds that the
    method was not developed on. The first row has each method's false alarms on its worst of seven kinds of
    healthy log. The next are faults of an arm with 30 columns and 3,000 rows. Sizes are medians."""
    methods = ("found", "ks", "classifier")
    alarms = (_share(max(figures[kind][key] for kind in HEALTHY_KINDS)) for key in methods)
    rows = [["none", *alarms, "0", "", ""]]
    shown = {name: words for name, (words, _, _) in ARM_CHANGES.items()}
    shown |= {"tool_3mm in episodes": "x is 3 mm off, in 100 episodes"} | {name: f"`{name}`" for name in PUBLISHED}
    for name, words in shown.items():
        each = figures[name]
        sizes = ("" if size is None else f"{size:.2g}" for size in (TRUTHS[name], each["l1"], each["lower"]))
        rows.append([words, *(_share(each[key]) for key in methods), *sizes])
    headings = ["change", "pcdist", "KS", "trees", "true L1", "`l1`", "`lower`"]
    return Part([paragraph(method), table(headings, rows)], [*_power_targets(figures), *_size_targets(figures)])


def _power_targets(figures: Figures) -> list[Target]:
    alarms = max(figures[kind][key] for kind in HEALTHY_KINDS for key in ("found", "with_cause"))
    allowed = ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / figures[HEALTHY_KINDS[0]]["pairs"])
    arm = [*ARM_CHANGES, *(f"{name} in episodes" for name in IN_EPISODES[1:])]
    return [
        target(
            "False alarms, the worst of seven kinds",
            f"5%, or {allowed:.1%} by chance",
            _share(alarms),
            alarms <= allowed,
        ),
        _at_least("Changes of the arm found, the worst", 0.9, min(figures[name]["found"] for name in arm)),
        _at_least("Their first cause right, the worst", 0.9, min(figures[name]["right"] or 0 for name in arm)),
        _at_least("Four small cases found, the worst", 0.95, min(figures[name]["found"] for name in WANTED)),
        *(
            _at_least(f"`{name}` found, against the best published", best, figures[name]["found"])
            for name, best in PUBLISHED.items()
        ),
    ]


def _size_targets(figures: Figures) -> list[Target]:
    large, small = figures["tool_2cm"], figures["tool_3mm"]["l1"]
    above = max(each["above"] / each["pairs"] for each in figures.values() if each["above"] is not None)
    return [
        _at_least("Healthy nights under 0.05 apart", 0.95, figures["none"]["under"]),
        _at_least(
            "`clock` and `encoder_ticks` under 0.1 apart", 0.95, min(figures[name]["under"] for name in UNCHANGED)
        ),
        target(
            "`tool_2cm`: `l1`, `lower`",
            "1.9, 1.8",
            f"{large['l1']:.3g}, {large['lower']:.3g}",
            large["l1"] >= 1.9 and large["lower"] >= 1.8,
        ),
        target("`tool_3mm`: `l1`", "0.766 ± 0.15", f"{small:.3g}", abs(small - 0.766) <= 0.15),
        target("`lower` above the truth, the worst case", "at most 5%", _share(above), above <= ALPHA),
    ]


def _at_least(subject: str, wanted: float, share: float) -> Target:
    return target(subject, _share(wanted), _share(share), share >= wanted)


def _share(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.3g}%"
