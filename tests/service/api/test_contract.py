"""The OpenAPI document is current and true, and damaged files get no 5xx.

PCDIST_TEST_FUZZ=N tries N times as many cases.
"""

import gzip
import json
import os
import re
from pathlib import Path

import hypothesis
import numpy as np
import pytest
import schemathesis
from hypothesis import strategies
from schemathesis import checks
from schemathesis.specs.openapi import checks as openapi_checks

import pcdist
from pcdist_app.api.application import described_app
from tests.circuit_files import samples
from tests.random_circuits import random_circuit
from tests.service.calls import start, upload_pair
from tests.service.job_calls import REGRESSION, bits, robot_log, upload_table

DOCUMENT = json.loads((Path(__file__).parents[3] / "openapi" / "openapi.json").read_text())
EFFORT = int(os.environ.get("PCDIST_TEST_FUZZ", "1"))
CHECKS = [
    checks.not_a_server_error,
    openapi_checks.status_code_conformance,
    openapi_checks.content_type_conformance,
    openapi_checks.response_schema_conformance,
]
FILES = {name: text.encode() for name, text in samples().items()}
FILES["gzip"] = gzip.compress(FILES["native"], mtime=0)
FILES["regression"], FILES["table"] = REGRESSION, robot_log(0, rows=8)
OPERATIONS = [(method, path) for path, methods in DOCUMENT["paths"].items() for method in methods]


def test_the_document_is_current():
    assert described_app().openapi() == DOCUMENT, "Run `pcdist openapi > openapi/openapi.json`."


def test_the_docs_page_needs_no_other_host(http):
    page = http.get("/docs").text
    assert "://" not in page
    assert [http.get(link).status_code for link in re.findall(r'(?:src|href)="(.*?)"', page)] == [200] * 3


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(DOCUMENT)


def real_values(http, path):
    """What a field of a body, or the path's `id`, needs to get past the lookup of this route."""
    tables = {"p": bits(0, rows=40, columns=2), "q": bits(1, rows=40, columns=2)}
    datasets = {side: upload_table(http, file) for side, file in tables.items()}
    regression = http.post("/v1/regression-circuits", content=REGRESSION).json()["id"]
    coins = [pcdist.fit(file, "chow_liu") for file in tables.values()]
    pair = upload_pair(http, coins if "predictions" in path else [random_circuit(1), random_circuit(2)])
    subjects = {"circuits": pair["p"], "datasets": datasets["p"], "regression-circuits": regression}
    files = {"circuits": FILES["native"], "datasets": tables["p"], "regression-circuits": REGRESSION}
    resource = "".join(path.split("/")[2:3])
    return {
        **{"drift": datasets, "compare": tables}.get(resource, pair),
        "id": start(http, pair) if resource == "jobs" else subjects.get(resource),
        "file": files.get(resource),
        "circuit": pair["p"],
        "circuits": [*pair.values()],
        "dataset": datasets["p"],
        "validation": datasets["q"],
        "test": datasets["q"],
        "structure": regression,
        "regression_circuit": regression,
    }


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
@pytest.mark.slow
def test_schemathesis_finds_no_fault(service, schema, method, path):
    """Half of the cases get real ids and files, or few would get past the first check of their route."""
    http, operation = service.http, schema[path][method]
    real = real_values(http, path)
    cases = strategies.one_of(
        [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
    )

    @hypothesis.settings(max_examples=6 * EFFORT, suppress_health_check=list(hypothesis.HealthCheck))
    @hypothesis.given(cases, strategies.booleans())
    def check(case, real_ids):
        if real_ids and "{id}" in path:
            case.path_parameters = {"id": real["id"]}
        if real_ids and isinstance(case.body, dict):
            case.body = {name: real.get(name, value) for name, value in case.body.items()}
        response = case.call_and_validate(base_url=service.url, checks=CHECKS, timeout=120)
        if response.status_code == 202:
            place = response.headers["location"][0]
            http.get(place, headers={"Prefer": "wait=0.2"})
            error = http.post(f"{place}/cancel").json()["error"]
            assert not error or error["status"] < 500, error

    check()


def mutated(file, random):
    """The file with a stretch cut, repeated or overwritten, or with a number or a word replaced."""
    start, end = sorted(random.integers(len(file), size=2))
    words = list(re.finditer(rb'"[^"]*"|[-\w.]+', file))
    word = words[random.integers(len(words))]
    oddities = [b"-1", b"0", b"1e999", b"NaN", b"null", b"[]", b"{}", b'"\\ud800"', b"9" * 30, b"", words[0][0]]
    return [
        file[:start],
        file[:start] + file[end:],
        file[:end] + file[start:],
        file[:start] + random.bytes(2) + file[start + 2 :],
        *(file[: word.start()] + oddity + file[word.end() :] for oddity in oddities),
    ][random.integers(4 + len(oddities))]


@pytest.mark.parametrize("format", FILES)
def test_mutated_files_never_get_a_5xx(service, format):
    file, random = FILES[format], np.random.default_rng(0)
    route = {"regression": "/v1/regression-circuits", "table": "/v1/datasets"}.get(format, "/v1/circuits")
    assert service.http.post(route, content=file).is_success
    replies = [service.http.post(route, content=mutated(file, random)) for _ in range(25 * EFFORT)]
    assert [reply.text for reply in replies if reply.status_code not in (200, 201, 422)] == []
    assert any(reply.status_code == 422 for reply in replies)
