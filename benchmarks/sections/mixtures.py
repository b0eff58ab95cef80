"""Overlapping mixtures: the certain bounds, sampling and likelihoods."""

from functools import partial

import numpy as np
import polars as pl

import pcdist
from benchmarks.answers import SHARED, WrongAnswer
from benchmarks.mixtures import random_mixture
from benchmarks.page import Figures, Part, Target, at_least, duration, paragraph, rounded, table, target, times
from benchmarks.server import computed, serving, upload
from benchmarks.timing import isolated, median_seconds, timed
from pcdist.circuit.evaluation import evaluate_by_groups
from pcdist.circuit.sampling import sample_rows
from pcdist.distance.comparable import comparable

TITLE = "Overlapping mixtures"
NEEDS_SHARED = True
PAIRS = {
    "gaussian_4d": ("mixtures/gaussian_4d_{}.json", 0.0922, 0.120, 0.85),
    "gaussian_7d": ("mixtures/gaussian_7d_{}.json", 0.1161, 0.152, 0.85),
    "gaussian_14d": ("mixtures/gaussian_14d_{}.json", 0.1995, 0.208, 0.85),
    "plants": ("public/latent/plants_{}.json.gz", 0.180, 0.24, 0.7),
    "dna": ("public/latent/dna_{}.json.gz", 0.413, 0.65, 0.7),
}
"""The files, the sampled L1 without and with choices visible, and the share of L1 that `lower` should reach."""
TIME_LIMIT, MARGIN = 20, 0.03
SAMPLES = 100_000
COMPONENTS, VARIABLES = 8, 14
WORKERS_TOLERANCE = 0.0005
FRESH_SEEDS, FRESH_SECONDS = range(9000, 9009), 5
"""Nothing was tuned on these pairs. Take other seeds after tuning."""
FRESH_VARIABLES = (4, 7, 14)


def measure(quick: bool) -> Figures:
    return {
        "pairs": {name: _pair(name) for name in (["gaussian_7d"] if quick else PAIRS)},
        "fresh": _fresh_pairs(FRESH_SEEDS[: 1 if quick else None]),
        "sampling": isolated(_sampling, threads=1),
        "likelihoods": {kind: _likelihoods(kind) for kind in ("full", "diag")},
        "workers": [_job(workers, 0.002 if quick else WORKERS_TOLERANCE) for workers in (1, 2)],
    }


def _load(name: str) -> tuple[pcdist.Circuit, pcdist.Circuit]:
    p, q = (pcdist.load(SHARED / PAIRS[name][0].format(side)) for side in "pq")
    return p, q


def _pair(name: str) -> Figures:
    truth = PAIRS[name][1]
    default, seconds = timed(pcdist.l1, *_load(name))
    gated = pcdist.l1(*_load(name), time_limit=TIME_LIMIT, threshold=(1 + MARGIN) * truth)
    estimate = default.estimate or default  # Where the certain bounds are narrow enough, nothing is sampled.
    if not (gated.lower <= estimate.upper and estimate.lower <= gated.upper):
        raise WrongAnswer(f"{default!r} and {gated!r} disagree.")
    return gated.model_dump(include={"lower", "upper", "verdict", "seconds"}) | {
        "estimate": estimate.l1,
        "width": estimate.upper - estimate.lower,
        "default_seconds": seconds,
    }


def _fresh_pairs(seeds: range) -> Figures:
    return {
        kind: [_fresh_pair(seed, correlated=kind == "full") for seed in seeds] for kind in ("diagonal", "full")
    }


def _fresh_pair(seed: int, *, correlated: bool) -> Figures:
    """The truth is sampled by SciPy, as the mean of 2 |p − q| / (p + q) under (p + q) / 2."""
    random = np.random.default_rng([seed, 2])
    p = random_mixture(seed, int(random.integers(3, 9)), FRESH_VARIABLES[seed % 3], correlated=correlated)
    q = p.moved(seed, 0.05)
    rows = np.vstack([side.sample(SAMPLES // 2, random) for side in (p, q)])
    terms = 2 * np.abs(np.tanh((p.log_density(rows) - q.log_density(rows)) / 2))
    truth, error = float(terms.mean()), 5 * float(terms.std()) / SAMPLES**0.5
    distance = pcdist.l1(p.circuit(), q.circuit(), time_limit=FRESH_SECONDS, estimate_tolerance=2)
    if not distance.lower - error <= truth <= distance.upper + error:
        raise WrongAnswer(f"The truth is about {truth}, but the answer is {distance!r}.")
    return {"truth": truth, "lower": distance.lower, "upper": distance.upper}


def _sampling() -> Figures:
    p, q = comparable(*_load("plants"))
    rows = np.vstack([sample_rows(side, SAMPLES // 20, np.random.default_rng(0)) for side in (p, q)])
    dense = partial(pcdist.estimate_l1, p, q, samples=SAMPLES)
    runs = [
        (timed(dense)[1], 20 * timed(lambda: [evaluate_by_groups(side, rows) for side in (p, q)])[1])
        for _ in range(6)
    ]
    now, in_logs = np.median(runs[1:], axis=0).tolist()
    return {"seconds": now, "in_logs": in_logs, "edges": 2 * SAMPLES * (p.edges + q.edges)}


def _likelihoods(kind: str) -> Figures:
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.normal(size=(SAMPLES, VARIABLES)) @ random.normal(size=(VARIABLES, VARIABLES)))
    model = GaussianMixture(COMPONENTS, covariance_type=kind, tol=0.1, random_state=0).fit(rows[:2000])
    ours, theirs = partial(pcdist.log_likelihood, model, rows), partial(model.score_samples, rows)
    if not np.allclose(ours(), theirs(), rtol=1e-9):
        raise WrongAnswer("The likelihoods differ from scikit-learn's.")
    return {"ours": median_seconds(ours, 5), "theirs": median_seconds(theirs, 5)}


def _job(workers: int, tolerance: float) -> Figures:
    """A short job comes first, for the workers to load their kernels."""
    with serving(workers) as server, server.client() as http:
        pair = upload(http, *_load("plants"))
        computed(http, pair | {"time_limit": 4})
        bounds, whole = (timed(computed, http, pair | {"estimate_tolerance": each})[1] for each in (2, tolerance))
    return {"whole": whole, "sampling": whole - bounds}


def render(figures: Figures) -> Part:
    pairs, sampling, (one, two) = figures["pairs"], figures["sampling"], figures["workers"]
    rows = [
        [
            f"`{name}`",
            f"{run['estimate']:.3f}",
            f"{run['lower']:.4f} to {run['upper']:.4f}",
            duration(run["default_seconds"]),
        ]
        for name, run in pairs.items()
    ]
    gains = {kind: run["theirs"] / run["ours"] for kind, run in figures["likelihoods"].items()}
    method = f"""These are mixtures of 5 to 8 Gaussians, and latent trees over 69 and 180 variables. The estimate
        and its time are those of the default settings. The certain bounds had `time_limit={TIME_LIMIT}` and a
        threshold {MARGIN:.0%} above the truth."""
    headings = ["pair", "estimate", "certain bounds", "time"]
    targets = [
        *_pair_targets(pairs),
        at_least(
            "Monte Carlo on `plants` against evaluation in logs", 15, sampling["in_logs"] / sampling["seconds"]
        ),
        at_least("A mixture's likelihoods against scikit-learn's", 1, min(gains.values())),
        at_least("Sampling on two workers against one", 1.7, one["sampling"] / two["sampling"]),
    ]
    fresh = _render_fresh(figures["fresh"])
    blocks = [paragraph(method), table(headings, rows), *fresh.blocks]
    return Part(blocks, targets + fresh.targets)


def _render_fresh(fresh: Figures) -> Part:
    widths = {kind: [(run["upper"] - run["lower"]) / run["truth"] for run in runs] for kind, runs in fresh.items()}
    diagonal, full = (
        f"{np.median(widths[kind]):.0%} (at worst {max(widths[kind]):.0%})" for kind in ("diagonal", "full")
    )
    by_size = ", ".join(
        f"{np.median(widths['full'][at::3]):.0%} in {variables} variables"
        for at, variables in enumerate(FRESH_VARIABLES[: len(widths["full"])])
    )
    text = f"""The bounds were tuned on those five pairs. On {len(fresh["full"])} fresh pairs of each kind, with
        `time_limit={FRESH_SECONDS}`, their median width is {diagonal} of the true L1 for diagonal covariances, and
        {full} for full ones: {by_size}."""
    subject, width = "Fresh mixtures with full covariances: the median width over L1", np.median(widths["full"])
    return Part([paragraph(text)], [target(subject, "0.15", rounded(width), bool(width <= 0.15))])


def _pair_targets(pairs: Figures) -> list[Target]:
    uppers = [run["upper"] / PAIRS[name][2] for name, run in pairs.items()]
    lowers = {name: run["lower"] / PAIRS[name][1] for name, run in pairs.items()}
    decided = sum(run["verdict"] == "within" for run in pairs.values())
    slowest, widest = (max(run[key] for run in pairs.values()) for key in ("default_seconds", "width"))
    reached = all(share >= PAIRS[name][3] for name, share in lowers.items())
    return [
        target(
            "Mixtures: `upper` over L1 with choices visible", "under 1.1×", times(max(uppers)), max(uppers) <= 1.1
        ),
        target(
            "Mixtures: `lower` over L1", "85%; latent trees 70%", f"{min(lowers.values()):.0%} or more", reached
        ),
        target(
            f"Mixtures: a threshold {MARGIN:.0%} away",
            "decided",
            f"{decided} of {len(pairs)}",
            decided == len(pairs),
        ),
        target(
            "Mixtures: an estimate 0.002 wide", "under 60 s", duration(slowest), slowest < 60 and widest <= 0.002
        ),
    ]
