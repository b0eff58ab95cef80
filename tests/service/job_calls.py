"""Tables to send, and the call that runs any job to its end."""

import numpy as np

from pcdist.formats.files import read_circuit
from tests.service.calls import WAIT

REGRESSION = b"""Regression Circuit
T 0 0 1 2.0
F 1 0 1 0.0
T 2 1 2 10.0
F 3 1 2 0.0
D 4 2 4 (0 2 0.0) (0 3 0.0) (1 2 0.0) (1 3 0.0)
B 1.0
"""
"""The score is 1 + 2 x1 + 10 x2."""


def robot_log(seed, *, rows=300, shift=0.0, grasps=("left", "top")):
    random = np.random.default_rng(seed)
    lines = ["x,tries,grasp"]
    for grasp in random.integers(len(grasps), size=rows):
        lines.append(f"{random.random() + grasp + shift:.5f},{random.integers(1, 4)},{grasps[grasp]}")
    return "\n".join(lines).encode()


def bits(seed, *, rows=300, columns=5, flip=0.2):
    """A chain of 0/1 columns, without a header."""
    flips = np.random.default_rng(seed).random((rows, columns)) < flip
    return "\n".join(",".join(map(str, row)) for row in flips.cumsum(axis=1) % 2).encode()


def upload_table(http, file, **options):
    response = http.post("/v1/datasets", content=file, params=options)
    assert response.is_success, response.text
    return response.json()["id"]


def finished(response):
    assert response.status_code == 200, response.text
    assert response.json()["status"] == "succeeded", response.text
    return response.json()


def job(http, route, **request):
    return finished(http.post(f"/v1/{route}", json=request, headers=WAIT))


def result(http, route, **request):
    return job(http, route, **request)["result"]


def download(http, id):
    return read_circuit(http.get(f"/v1/circuits/{id}/file").raise_for_status().content)
