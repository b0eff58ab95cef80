"""Times probabilistic-model, in that library's own environment: `peer_script.py TASK RUNS ARGUMENT...`.

A task does its preparation, and returns the work that is timed.
"""

import gzip
import json
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

Work = Callable[[], float]


def _reader() -> Callable[[str], Any]:
    if version("probabilistic-model").startswith("6."):
        import probabilistic_model.learning.jpt.variables
        import probabilistic_model.probabilistic_circuit.nx.distributions
        from probabilistic_model.probabilistic_circuit.nx.probabilistic_circuit import ProbabilisticCircuit

        # The files hold learners, whose own class would need pyjpt. Their graph is that of any circuit.
        from_json = ProbabilisticCircuit._from_json
    else:
        import probabilistic_model.probabilistic_circuit.rx.probabilistic_circuit  # noqa: F401
        from krrood.adapters import json_serializer  # type: ignore[import-not-found]

        from_json = json_serializer.from_json

    def read(path: str) -> Any:
        data = Path(path).read_bytes()
        return from_json(json.loads(gzip.decompress(data) if path.endswith(".gz") else data))

    return read


def reading(path: str) -> Work:
    read = _reader()
    return lambda: len(read(path).nodes())


def exact(*paths: str) -> Work:
    """Only `l1` is timed, and not the flattening that it needs."""
    from probabilistic_model.probabilistic_circuit.nx.probabilistic_circuit import ShallowProbabilisticCircuit

    p, q = map(ShallowProbabilisticCircuit.from_probabilistic_circuit, map(_reader(), paths))
    return lambda: p.l1(q)


def monte_carlo(samples: str, *paths: str) -> Work:
    from probabilistic_model.monte_carlo_estimator import MonteCarloEstimator

    p, q = map(_reader(), paths)
    return lambda: MonteCarloEstimator(p, int(samples)).l1_metric(q)


def learning(path: str, leaf_share: str, quantile_rows: str, improvement: str) -> Work:
    """The work gives the number of leaves."""
    import numpy as np
    import pandas as pd
    from probabilistic_model.learning.jpt.jpt import JointProbabilityTree
    from probabilistic_model.learning.jpt.variables import infer_variables_from_dataframe

    frame = pd.DataFrame(dict(np.load(path)))
    variables = infer_variables_from_dataframe(
        frame, min_samples_per_quantile=int(quantile_rows), min_likelihood_improvement=float(improvement)
    )
    for variable in variables:
        variable.standard_deviation = 0
    learner = JointProbabilityTree(variables, min_samples_per_leaf=float(leaf_share))
    return lambda: len(learner.fit(frame).root.subcircuits)


def main(task: str, runs: str, *arguments: str) -> None:
    work, seconds = globals()[task](*arguments), []
    for _ in range(int(runs)):
        began = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - began)
    print(json.dumps({"seconds": statistics.median(seconds), "value": float(value)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
