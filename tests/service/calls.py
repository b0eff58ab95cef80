"""Circuits to send, and the calls that many of the service's tests make."""

import uuid
from contextlib import suppress

import httpx
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from pcdist import CircuitBuilder, Variable
from pcdist.client.errors import error_of
from pcdist.formats.writing import write_circuit
from pcdist.protocol.resources import Problem
from tests.random_circuits import binary_variables
from tests.service.processes import PATIENCE, eventually

WAIT = {"Prefer": f"wait={PATIENCE}"}


def shifted_boxes(shift=0.25):
    """Two uniform densities at the distance 2 × shift, over a variable that no other test has."""
    name = f"x{uuid.uuid4().hex}"
    builders = [CircuitBuilder([Variable(name, "continuous")]) for _ in range(2)]
    return [each.build(each.uniform(name, at, at + 1)) for each, at in zip(builders, (0, shift), strict=True)]


def mixture(seed, variables):
    """Three overlapping products. Two of these do not pair up, so each variable doubles the work."""
    random, builder = np.random.default_rng(seed), CircuitBuilder(binary_variables(variables))
    products = [
        builder.product(
            [builder.discrete(each.name, dict(enumerate(random.dirichlet([8, 8])))) for each in builder.variables]
        )
        for _ in range(3)
    ]
    return builder.build(builder.sum(products, [0.5, 0.3, 0.2]))


def upload(http, circuit):
    response = http.post("/v1/circuits", content=write_circuit(circuit))
    assert response.status_code in (200, 201), response.text
    return response.json()["id"]


def upload_pair(http, circuits=None):
    return {side: upload(http, each) for side, each in zip("pq", circuits or shifted_boxes(), strict=True)}


def endless_request(http):
    """It has many shards, reports ever narrower intervals, and is in no cache."""
    circuits = [mixture(uuid.uuid4().int, 50) for _ in range(2)]
    return {**upload_pair(http, circuits), "time_limit": None}


def start(http, request):
    response = http.post("/v1/l1/exact", json=request)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def exact(http, request):
    response = http.post("/v1/l1/exact", json=request, headers=WAIT)
    assert response.status_code == 200, response.text
    assert response.json()["status"] == "succeeded", response.text
    return response.json()


def job_when(http, id, condition):
    """The job, once it meets the condition. The service may be restarting meanwhile."""

    def look():
        with suppress(httpx.TransportError):
            if (response := http.get(f"/v1/jobs/{id}")).status_code != 503:
                job = response.raise_for_status().json()
                assert condition(job) or not job["finished_at"], job
                return condition(job) and job
        return None

    return eventually(look)


def refusal(response, status, *words):
    """The error that a problem stands for, after checking its form, its status and the words of its detail."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = Problem.model_validate_json(response.content)
    assert problem.status == status
    assert all(word in problem.detail for word in words), problem.detail
    return error_of(problem)


def metrics(http, **options):
    """Each value by its metric's name and labels."""
    families = text_string_to_metric_families(http.get("/metrics", **options).raise_for_status().text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
