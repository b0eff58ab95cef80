import csv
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

CLEAN = b"x,tries,grasp\n0.5,1,top\n1.25,2,left\n2.5,2,top\n"


def parquet(text):
    file = io.BytesIO()
    pl.read_csv(text).write_parquet(file)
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
        (b"notes\n" + CLEAN, {"skip_lines": "1"}),
    ],
)
def test_options_go_in_the_query_or_in_fields(http, file, options):
    clean = pcdist.as_table(CLEAN).id
    assert http.post("/v1/datasets", content=file, params=options).json()["id"] == clean
    assert http.post("/v1/datasets", files={"file": file}, data=options).json()["id"] == clean


def test_kinds_go_as_json(http):
    file, kinds = CLEAN.replace(b",1,", b",1.0,"), {"tries": "integer"}
    reply = http.post("/v1/datasets", content=file, params={"kinds": json.dumps(kinds)})
    assert reply.json()["id"] == pcdist.as_table(CLEAN, kinds=kinds).id


def test_missing_cells_are_stored_and_refused_by_a_learner(http):
    dataset = upload_table(http, CLEAN + b",3,top\n")
    refusal(http.post("/v1/learn", json={"dataset": dataset}), 422, "'x', line 5", "drop_missing")


def test_a_log_in_many_files_is_one_dataset(client, http, tmp_path):
    for number in range(20):
        (tmp_path / f"run_{number}.csv").write_text(f"day,n,x\n2024-01-31,{number},\n2024-01-31,7,0.5\n")
    table = pcdist.load_table(tmp_path, kinds={"n": "symbolic"})
    dataset = client.upload_dataset(tmp_path, kinds={"n": "symbolic"})
    assert (dataset.id, dataset.name, dataset.rows) == (table.id, tmp_path.name, 40)
    again = pcdist.as_table(client.download_dataset(dataset, format="parquet"))
    assert (again.id, again.left_out, again.file_starts) == (table.id, table.left_out, table.file_starts)
    uploaded = client.upload_dataset(table)
    assert (uploaded.id, uploaded.warnings) == (table.id, list(table.warnings))
    files = [("file", ("a.csv", CLEAN)), ("file", ("b.csv", CLEAN + b"oops,1,top\n"))]
    refusal(http.post("/v1/datasets", files=files), 422, "b.csv", "line 5")


def test_text_stays_text_in_a_downloaded_csv(client):
    dataset = client.upload_dataset({"=name": ["=1+1", "@sum", "a,b", None], "x": [-0.5, 2.0, None, None]})
    rows = list(csv.reader(io.StringIO(client.download_dataset(dataset).decode())))
    assert rows == [["'=name", "x"], ["'=1+1", "-0.5"], ["'@sum", "2.0"], ["a,b", "NA"], ["NA", "NA"]]
    assert pcdist.as_table(client.download_dataset(upload := client.upload_dataset(CLEAN))).id == upload.id


def test_each_side_has_its_own_options_and_files(client, http, tmp_path):
    english = "x,colour\n" + "5.095,grün\n2.153,rot\n" * 10
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text(english.replace(",", ";").replace(".", ","), "cp1252")
    p, options = english.encode(), {"q_encoding": "cp1252", "q_decimal": ","}
    for ask in (client.compare, client.drift):
        with pytest.raises(pcdist.InvalidTable, match=r"a\.csv.*`q_encoding`"):
            ask(p, tmp_path)
    assert client.compare(p, tmp_path, learner="nyga", variables=["colour"], **options).l1 == 0
    assert not client.drift(p, tmp_path, resplits=19, seed=0, **options).drifted
    fields = {"p": upload_table(http, p), "p_decimal": ","}
    with pytest.raises(pcdist.InvalidInput, match="`drop` is for a file"):
        client.drift(fields["p"], fields["p"], drop=["x"])
    refusal(http.post("/v1/compare", files={"q": p}, data=fields), 422, "`p_decimal`", "stored")


def test_parquet_gives_the_same_dataset(http):
    assert upload_table(http, parquet(CLEAN)) == upload_table(http, CLEAN)


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        (b"", {}, ["empty"]),
        (CLEAN, {"kinds": '{"grasp": "continuous"}'}, ["'grasp'"]),
        (CLEAN, {"kinds": '{"x": "float"}'}, ["kinds.x", "continuous"]),
        (CLEAN, {"seperator": ";"}, ["seperator"]),
        (b'{"nodes": []}', {}, ["holds a circuit"]),
    ],
)
def test_bad_tables_are_refused(http, file, options, words):
    refusal(http.post("/v1/datasets", content=file, params=options), 422, *words)


def test_the_limit_on_rows_names_its_setting(make_api):
    refusal(make_api(max_rows=2).post("/v1/datasets", content=CLEAN), 422, "PCDIST_MAX_ROWS")


@pytest.mark.parametrize("encode", [bytes, parquet, lambda text: gzip.compress(text, mtime=0)])
def test_mutated_tables_never_get_a_5xx(http, encode):
    file, random = encode(robot_log(0, rows=12)), np.random.default_rng(0)
    replies = [http.post("/v1/datasets", content=mutated(file, random)) for _ in range(30 * EFFORT)]
    assert [reply.text for reply in replies if reply.status_code not in (200, 201, 422)] == []
    assert any(reply.status_code == 422 for reply in replies)
