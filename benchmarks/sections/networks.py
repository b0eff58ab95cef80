"""Bayesian networks against changed copies, beside pyAgrum's enumeration; and a refitted tree beside a new one."""

import math
import runpy
import sys
import tempfile
from pathlib import Path

import pcdist
from benchmarks.answers import SHARED, WrongAnswer, check
from benchmarks.networks import enumerated_l1, published, random_network, sampled_l1
from benchmarks.page import (
    Figures,
    Part,
    duration,
    megabytes,
    paragraph,
    rounded,
    target,
    within_memory,
)
from benchmarks.peers import peer_packages
from benchmarks.timing import isolated, timed
from pcdist.formats.files import read_circuit

TITLE = "Bayesian networks and refitting"
NEEDS_SHARED = True
FOLDER = SHARED / "public" / "bif"
ADDED, REMOVED = "alarm, an arc added", "alarm, an arc removed"
CASES = ["asia", "child", "alarm", "insurance", "hailfinder", "hepar2", "win95pts", ADDED, REMOVED]
WIDE_CASES = ["water", "mildew", "andes", "pigs"]
TOLERANCE, WIDE_TOLERANCE = 1e-6, 0.005
PEER_VARIABLES = 16
LOG_ROWS = 20_000


def measure(quick: bool) -> Figures:
    return {
        "pairs": isolated(_pairs, CASES[: 2 if quick else None]),
        "wide": {name: isolated(_wide_pair, name) for name in WIDE_CASES[: 1 if quick else None]},
        "link": timed(_refused, FOLDER / "link.bif.gz")[1],
        "pyagrum": isolated(_beside_pyagrum, peer_packages(), 8 if quick else PEER_VARIABLES),
        "refit": _refit(2000 if quick else LOG_ROWS),
    }


def _distance(*files: bytes, tolerance: float = TOLERANCE) -> pcdist.Distance:
    p, q = map(read_circuit, files)
    return pcdist.l1(p, q, tolerance=tolerance, time_limit=60)


def _pairs(cases: list[str]) -> Figures:
    figures = {}
    for case in cases:
        other = network = published(FOLDER / f"{case.partition(',')[0]}.bif.gz")
        other = other.with_arc("HISTORY", "PRESS") if case == ADDED else other
        other = (other.without_arc("INTUBATION", "SHUNT") if case == REMOVED else other).noisy(2024)
        _distance(network.bif(), other.bif())  # It loads the kernels.
        distance, seconds = timed(_distance, network.bif(), other.bif())
        mean, error = (enumerated_l1(network, other), 0) if case == "asia" else sampled_l1(network, other, 100_000)
        check((mean - 5 * error, mean + 5 * error), distance)
        figures[case] = {"variables": len(network.states), "l1": distance.l1, "seconds": seconds}
    return {"cases": figures}


def _wide_pair(name: str) -> Figures:
    network = published(FOLDER / f"{name}.bif.gz")
    other = network.noisy(2024)
    distance = _distance(network.bif(), other.bif(), tolerance=WIDE_TOLERANCE)
    mean, error = sampled_l1(network, other, 20_000)
    check((mean - 5 * error, mean + 5 * error), distance)
    return {"variables": len(network.states), "lower": distance.lower, "upper": distance.upper}


def _refused(path: Path) -> None:
    try:
        pcdist.load(path)
    except pcdist.LimitExceeded:
        return
    raise WrongAnswer(f"{path.name} is no longer refused, so measure its distance.")


def _beside_pyagrum(packages: Path, variables: int) -> Figures:
    sys.path.append(str(packages))
    import pyagrum  # type: ignore[import-not-found]

    def theirs(*files: Path) -> float:
        p, q = (pyagrum.loadBN(str(file)) for file in files)
        return pyagrum.ExactBNdistance(p, q).compute()["klPQ"]

    def ours(*files: Path) -> float:
        p, q = map(pcdist.load, files)
        pcdist.l1(p, q)
        return pcdist.divergences(p, q).kl.value

    network = random_network(1, variables, zeros=0)
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "p.bif"), Path(folder, "q.bif")
        for file, each in zip(files, (network, network.noisy(2024)), strict=True):
            file.write_bytes(each.bif())
        ours(*files)
        (nats, our_seconds), (bits, their_seconds) = timed(ours, *files), timed(theirs, *files)
    if abs(nats / (bits * math.log(2)) - 1) > 1e-3:
        raise WrongAnswer(f"KL is {nats} nats, but pyAgrum has {bits} bits.")
    return {"variables": variables, "ours": our_seconds, "theirs": their_seconds}


def _refit(rows: int) -> Figures:
    log = runpy.run_path(str(SHARED / "logs" / "armlog.py"))["log"]
    monday, friday = pcdist.fit(log(rows, 101)), log(rows, 102)
    circuits = {"refitted": pcdist.refit(monday, friday), "anew": pcdist.fit(friday)}
    return {"rows": rows} | {name: pcdist.l1(monday, each, tolerance=1e-3).l1 for name, each in circuits.items()}


def render(figures: Figures) -> Part:
    cases, peer, refit = figures["pairs"]["cases"], figures["pyagrum"], figures["refit"]
    slowest, share = max(each["seconds"] for each in cases.values()), refit["refitted"] / refit["anew"]
    networks = f"""Networks of the bnlearn repository are compared with slightly changed copies. {len(cases)} pairs
        of up to {max(each["variables"] for each in cases.values())} variables reach 1e-6 in at most
        {duration(slowest)}, reading included. On {peer["variables"]} variables, KL and L1 take
        {duration(peer["ours"])}, where pyAgrum 3.3.1 takes {duration(peer["theirs"])} for KL."""
    refitting = f"""A tree of {refit["rows"]:,} rows of a simulated arm is {rounded(refit["refitted"])} in L1
        from its refit on a second healthy night, and {rounded(refit["anew"])} from a tree learned anew."""
    targets = [
        target("Networks to 1e-6, the slowest", "1e-4 in a minute", duration(slowest), slowest < 60),
        within_memory("Networks, the peak", 2000, figures["pairs"]["megabytes"]),
        target("A refitted tree's distance, over a new one's", "at most 0.333", rounded(share), share <= 1 / 3),
    ]
    wide = _render_wide(figures["wide"])
    return Part([paragraph(networks), *wide.blocks, paragraph(refitting)], targets + wide.targets)


def _render_wide(cases: Figures) -> Part:
    peaks_named = ", ".join(f"`{name}` {megabytes(each['megabytes'])}" for name, each in cases.items())
    text = f"""With `tolerance={WIDE_TOLERANCE}` and `time_limit=60`, wide networks have these peaks:
        {peaks_named}. `link` and `barley` are refused as too wide."""
    met = sum(each["upper"] - each["lower"] <= WIDE_TOLERANCE for each in cases.values())
    targets = [target(f"Wide networks to {WIDE_TOLERANCE}", "all", f"{met} of {len(cases)}", met == len(cases))]
    if peaks := [cases[name]["megabytes"] for name in ("andes", "pigs") if name in cases]:
        targets.append(within_memory("`andes` and `pigs`, the peak", 1000, max(peaks)))
    return Part([paragraph(text)], targets)
