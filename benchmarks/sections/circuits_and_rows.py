"""Whether a circuit passes against its own samples, and how much of a known distance rows show."""

import json
from pathlib import Path

import numpy as np
from scipy.stats import binom

import pcdist
from benchmarks.answers import SHARED
from benchmarks.page import Figures, Part, paragraph, target
from pcdist.circuit.sampling import sample_rows

TITLE = "A circuit against rows"
NEEDS_SHARED = True
SEED = 30_000
THRESHOLD, ALPHA, WANTED_SHARE = 0.3, 0.05, 0.8
OWN_ROWS, OTHER_ROWS = 2000, 20_000
PUBLIC = (
    "psdd/nltcs_500.psdd.gz",
    "psdd/plants_500.psdd.gz",
    "psdd/accidents_200.psdd.gz",
    "psdd/kdd.psdd.gz",
    "bif/alarm.bif.gz",
    "bif/hailfinder.bif.gz",
    "spflow/NIPS20.spn.gz",
    "spflow/NLTCS_200.spn.gz",
    "latent/plants_p.json.gz",
    "pm2024/pycram.pm",
)


def measure(quick: bool) -> Figures:
    step = 40 if quick else 1
    models = sorted(path for path in (SHARED / "models").rglob("*.json*"))
    paths = [*models, *(SHARED / "public" / name for name in PUBLIC)][::step]
    own = [_against(path, path, OWN_ROWS, SEED + number) for number, path in enumerate(paths)]
    pairs = [pair for pair in json.loads((SHARED / "expected.json").read_text()) if pair["group"] == "tree"]
    trees = {}
    for pair in pairs[::step]:
        result = _against(SHARED / pair["p"], SHARED / pair["q"], OTHER_ROWS, SEED)
        name = pair["p"].removeprefix("models/").partition("_p.")[0]
        trees[name] = {"truth": pair["upper"], "l1": result.l1, "lower": result.lower}
    within, changed = (sum(word in (each.verdict, each.change) for each in own) for word in ("within", "changed"))
    return {"circuits": len(own), "within": within, "changed": changed, "trees": trees}


def _against(circuit: Path, source: Path, rows: int, seed: int) -> pcdist.Comparison:
    hashes = circuit.with_name("label_hashes.map")
    labels = json.loads(hashes.read_text()) if hashes.exists() else None
    p, q = (pcdist.load(path, label_hashes=labels) for path in (circuit, source))
    drawn = pcdist.Table(q.variables, sample_rows(q, rows, np.random.default_rng(seed)))
    return pcdist.compare(p, drawn, threshold=THRESHOLD, seed=seed)


def render(figures: Figures) -> Part:
    circuits, trees = figures["circuits"], figures["trees"]
    shares = {name: each["l1"] / each["truth"] for name, each in trees.items()}
    worst = min(shares, key=shares.__getitem__)
    allowed, reached = binom.ppf(0.95, circuits, ALPHA), sum(share >= WANTED_SHARE for share in shares.values())
    above = sum(each["lower"] > each["truth"] + 1e-9 for each in trees.values())
    within, changed = figures["within"], figures["changed"]
    text = f"""Of {circuits} circuits compared with {OWN_ROWS:,} of their own samples, {within} were `within` 0.3
    and {changed} `changed`. In {len(trees)} pairs of trees, one tree was compared with {OTHER_ROWS:,} rows of the
    other. `l1` reached {WANTED_SHARE:.0%} of the exact L1 in {reached} pairs, and {shares[worst]:.0%} in the
    worst."""
    targets = [
        target("Circuits `within` 0.3 of their own samples", str(circuits), str(within), within == circuits),
        target("Of those, flagged", f"5%, or {allowed:.0f} by chance", str(changed), changed <= allowed),
        target("Trees whose `lower` from rows is above the exact L1", "0", str(above), not above),
        target(
            "Trees whose `l1` from rows reaches 80% of it", str(len(trees)), str(reached), reached == len(trees)
        ),
    ]
    return Part([paragraph(text)], targets)
