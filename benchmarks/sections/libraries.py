"""A hidden Chow-Liu tree of cirkit: its conversion, and its likelihoods beside cirkit's own."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pcdist
from benchmarks.answers import WrongAnswer
from benchmarks.page import Figures, Part, at_least, duration, paragraph, table, target, times, within_memory
from benchmarks.peers import peer_packages
from benchmarks.timing import isolated, median_seconds, timed
from pcdist.bridge.coerce import as_circuit
from pcdist.runtime.threads import thread_count

TITLE = "Circuits of cirkit"
NEEDS_SHARED = False
VARIABLES, STATES, ROWS = 784, 32, 1024
VALUES = (2, 256)
BATCHES = (32, 64, 128, 256)
"""cirkit is slower in larger ones."""


def measure(quick: bool) -> Figures:
    packages, variables = peer_packages("torch-peers"), 20 if quick else VARIABLES
    return {
        str(values): isolated(_likelihoods, packages, variables, values)
        | {"conversion": isolated(_conversion, packages, variables, values)}
        for values in VALUES
    }


def _tree(packages: Path, variables: int, values: int) -> Any:
    """Each variable hangs from one of the 28 before it, as a pixel does from a neighbour."""
    sys.path.append(str(packages))
    import torch
    from cirkit.pipeline import PipelineContext
    from cirkit.templates.region_graph.algorithms.utils import tree2rg
    from cirkit.templates.utils import Parameterization, name_to_input_layer_factory, parameterization_to_factory

    torch.manual_seed(0)
    torch.set_num_threads(thread_count())
    after = np.arange(1, variables)
    parents = np.append(-1, np.random.default_rng(0).integers(np.maximum(after - 28, 0), after))
    symbolic = tree2rg(parents).build_circuit(
        input_factory=name_to_input_layer_factory("categorical", num_categories=values),
        sum_product="cp",
        sum_weight_factory=parameterization_to_factory(
            Parameterization(activation="softmax", initialization="normal")
        ),
        num_input_units=STATES,
        num_sum_units=STATES,
    )
    return PipelineContext(backend="torch", semiring="lse-sum", fold=True, optimize=True).compile(symbolic)


def _conversion(packages: Path, variables: int, values: int) -> Figures:
    circuit, seconds = timed(as_circuit, _tree(packages, variables, values))
    return {"seconds": seconds, "edges": circuit.edges}


def _likelihoods(packages: Path, variables: int, values: int) -> Figures:
    model = _tree(packages, variables, values)
    pcdist.log_likelihood(_tree(packages, 3, values), np.zeros((ROWS, 3), int))  # This loads the kernels.
    import torch
    from cirkit.backend.torch import semiring

    # cirkit 0.3.1 raises the log of each product to at least -708, and these rows lie far below that.
    semiring.LOG_CLAMP_MIN = -np.inf
    rows = np.random.default_rng(1).integers(values, size=(ROWS, variables))

    @torch.inference_mode()
    def theirs(batch: int) -> Any:
        return torch.cat([model(part) for part in torch.from_numpy(rows).split(batch)]).numpy().ravel()

    ours = partial(pcdist.log_likelihood, as_circuit(model), rows)
    found, first = timed(ours)
    if not np.allclose(found, theirs(BATCHES[-1]), rtol=1e-5, atol=0):
        raise WrongAnswer("The likelihoods differ from cirkit's.")
    best = min((partial(theirs, batch) for batch in BATCHES), key=lambda work: timed(work)[1])
    return {"first": first, "ours": median_seconds(ours, 3), "theirs": median_seconds(best, 3)}


def render(figures: Figures) -> Part:
    method = f"""A hidden Chow-Liu tree over {VARIABLES} variables with {STATES} states, on a random tree with
        random weights, as cirkit 0.3.1 folds and optimises it. Both give the likelihoods of {ROWS:,} random rows
        on the same cores: cirkit in single precision, in batches of {BATCHES[0]} to {BATCHES[-1]}, whichever
        is quickest, and pcdist in double precision. pcdist's first call also prepares the circuit. The peak of a
        conversion includes torch and the model. cirkit's floor of −708 on log-likelihoods is lifted."""
    rows = (
        [
            values,
            *map(duration, (each["conversion"]["seconds"], each["first"], each["ours"], each["theirs"])),
            times(each["theirs"] / each["ours"]),
        ]
        for values, each in figures.items()
    )
    seconds, peak = (max(each["conversion"][key] for each in figures.values()) for key in ("seconds", "megabytes"))
    worst = min(each["theirs"] / each["ours"] for each in figures.values())
    targets = [
        target("Converting a hidden Chow-Liu tree", "under 10 s", duration(seconds), seconds < 10),
        within_memory("That conversion, the peak", 2000, peak),
        at_least("That tree's likelihoods against cirkit's", 1, worst),
    ]
    headings = ["values of a variable", "conversion", "first call", "later calls", "cirkit", "ratio"]
    return Part([paragraph(method), table(headings, rows)], targets)
