import gzip
import io
import json

import numpy as np
import polars as pl
import pytest

import pcdist
from tests.service.api.test_contract import EFFORT, mutated
from tests.service.calls import refusal
from tests.service.job_calls import robot_log, upload_table

pytestmark = pytest.mark.xdist_group("service")

CLEAN = b"x,tries,grasp\n0.5,1,top\n1.25,2,left\n2.5,2,top\n"


def parquet(csv):
    file = io.BytesIO()
    pl.read_csv(csv).write_parquet(file)
    return file.getvalue()


def test_a_dataset_is_stored_described_listed_and_deleted(make_api):
    http = make_api()
    response = http.post("/v1/datasets", files={"file": ("monday.csv", CLEAN)})
    dataset = response.json()
    assert (response.status_code, dataset["name"], dataset["rows"]) == (201, "monday.csv", 3)
    assert [(each["name"], each["kind"], each["labels"]) for each in dataset["columns"]] == [
        ("x", "continuous", []),
        ("tries", "integer", []),
        ("grasp", "symbolic", ["left", "top"]),
    ]
    place = response.headers["location"]
    assert http.get(place).json() == dataset
    assert http.post("/v1/datasets", content=CLEAN).status_code == 200
    assert [each["id"] for each in http.get("/v1/datasets").json()["items"]] == [dataset["id"]]

    job = http.post("/v1/learn", json={"dataset": dataset["id"]}).json()
    refusal(http.delete(place), 409, job["id"])
    http.post(f"/v1/jobs/{job['id']}/cancel")
    assert http.delete(place).status_code == 204
    refusal(http.get(place), 404, "no dataset")


@pytest.mark.parametrize(
    ("file", "options"),
    [
        (gzip.compress(CLEAN, mtime=0), {}),
        (CLEAN.replace(b",", b"\t"), {"separator": "\t", "header": "true"}),
        (b"\xef\xbb\xbf" + CLEAN.replace(b",", b";").replace(b".", b","), {"separator": ";", "decimal": ","}),
        (CLEAN + b",3,top\n", {"drop_missing": "true"}),
        (CLEAN.replace(b"\n", b",a,b\n"), {"drop": "a,b"}),
        (CLEAN.replace(b",1,", b",1.0,"), {"kinds": json.dumps({"tries": "integer"})}),
        (b"notes\n" + CLEAN, {"skip_lines": "1"}),
    ],
)
def test_options_go_in_the_query_or_in_fields(http, file, options):
    clean = pcdist.as_table(CLEAN).id
    assert http.post("/v1/datasets", content=file, params=options).json()["id"] == clean
    assert http.post("/v1/datasets", files={"file": file}, data=options).json()["id"] == clean


def test_parquet_gives_the_same_dataset(http):
    assert upload_table(http, parquet(CLEAN)) == upload_table(http, CLEAN)


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        (b"", {}, ["empty"]),
        (CLEAN + b",3,top\n", {}, ["'x'", "drop_missing"]),
        (CLEAN, {"kinds": '{"grasp": "continuous"}'}, ["'grasp'"]),
        (CLEAN, {"kinds": '{"x": "float"}'}, ["kinds.x", "continuous"]),
        (CLEAN, {"seperator": ";"}, ["seperator"]),
        (b'{"nodes": []}', {}, ["JSON"]),
    ],
)
def test_bad_tables_are_refused(http, file, options, words):
    refusal(http.post("/v1/datasets", content=file, params=options), 422, *words)


def test_the_limit_on_rows_names_its_setting(make_api):
    refusal(make_api(max_rows=2).post("/v1/datasets", content=CLEAN), 422, "PCDIST_MAX_ROWS")


@pytest.mark.parametrize("encode", [bytes, parquet, lambda csv: gzip.compress(csv, mtime=0)])
def test_mutated_tables_never_get_a_5xx(http, encode):
    file, random = encode(robot_log(0, rows=12)), np.random.default_rng(0)
    replies = [http.post("/v1/datasets", content=mutated(file, random)) for _ in range(30 * EFFORT)]
    assert [reply.text for reply in replies if reply.status_code not in (200, 201, 422)] == []
    assert any(reply.status_code == 422 for reply in replies)
