"""Mixtures with full covariances, through the store and the workers."""

import pcdist
from benchmarks.mixtures import random_mixture
from tests.service.calls import exact, upload_pair
from tests.service.job_calls import download, result, robot_log, upload_table


def test_a_job_gives_the_estimate_of_the_library(http):
    mixture = random_mixture(0, 3, 9, spread=0.5)
    p, q = mixture.circuit(), mixture.moved(0, 0.1).circuit()
    pair, here = upload_pair(http, [p, q]), pcdist.l1(p, q, estimate_tolerance=0.01)
    assert download(http, pair["p"]).id == p.id
    there = exact(http, pair | {"estimate_tolerance": 0.01})["result"]
    assert there["estimate"] == here.estimate.model_dump(mode="json")
    gated = exact(http, pair | {"threshold": 0.97 * here.l1})["result"]
    assert (gated["verdict"], gated["verdict_from_estimate"]) == ("exceeds", True)


def test_a_mixture_is_learned(http):
    learner = {"kind": "gaussian_mixture", "components": 2}
    learned = result(http, "learn", dataset=upload_table(http, robot_log(0)), learner=learner)
    circuit = download(http, learned["circuit"])
    assert pcdist.probability(circuit, {"grasp": "top"}, given={"x": 1.8}) > 0.9
