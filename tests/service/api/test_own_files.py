"""Files of one content differ in their names and warnings, and each request keeps those of its own."""

import asyncio
import uuid

import pytest

from pcdist import CircuitBuilder, Variable
from pcdist.client import AsyncClient
from tests.service.calls import WAIT, refusal, start, upload_pair
from tests.service.job_calls import finished, job, robot_log


@pytest.fixture
def files():
    clean = robot_log(uuid.uuid4().int, rows=60)
    return {"clean": clean, "gappy": clean + b"\n,1,top"}


def told(job):
    return {place: (file["name"], bool(file["warnings"])) for place, file in job["files"].items()}


@pytest.mark.parametrize("learner", ["", "nyga"])
def test_a_comparison_has_the_names_and_warnings_of_its_own_files(http, files, learner):
    def compare(p, q):
        sent = {"p": (f"{p}.csv", files[p]), "q": (f"{q}.csv", files[q])}
        options = {"drop_missing": True, "learner": learner}
        return finished(http.post("/v1/compare", files=sent, data=options, headers=WAIT))

    for p, q in (("gappy", "clean"), ("clean", "clean"), ("clean", "gappy")):
        done = compare(p, q)
        assert told(done) == {"p": (f"{p}.csv", p == "gappy"), "q": (f"{q}.csv", q == "gappy")}
        dropped = [text.removeprefix("In ")[0] for text in done["result"]["warnings"] if "missing" in text]
        assert dropped == [side for side, name in zip("pq", (p, q), strict=True) if name == "gappy"]
        assert done["request"]["p"] == done["files"]["p"]["id"] == done["inputs"][0]
    files["renamed"] = files["clean"]
    again = compare("renamed", "clean")
    assert (again["cached"], told(again)["p"]) == (True, ("renamed.csv", False))


@pytest.mark.parametrize("order", [("clean", "gappy"), ("gappy", "clean")])
def test_an_upload_id_gives_a_job_that_file(http, files, order):
    options = {"drop_missing": True}
    replies = {
        name: http.post("/v1/datasets", files={"file": (name, files[name])}, data=options) for name in order
    }
    assert [reply.status_code for reply in replies.values()] == [201, 200]
    for name, reply in replies.items():
        stored = reply.json()
        assert (stored["name"], bool(stored["warnings"])) == (name, name == "gappy")
        assert http.get(f"/v1/datasets/{stored['upload_id']}").json() == stored
        learned = job(http, "learn", dataset=stored["upload_id"], learner="nyga")
        assert told(learned) == {"dataset": (name, name == "gappy")}
        assert learned["result"]["warnings"] == stored["warnings"]
    assert told(job(http, "learn", dataset=stored["id"]))["dataset"][0] == order[0]


def test_the_client_gives_a_job_its_own_file_and_follows_it_under_any_name(client, files):
    name = "a\u2028b\x85c\u2029d\x1ce"
    gappy = client.upload_dataset(files["gappy"], drop_missing=True)
    started = client.learn.start(client.upload_dataset(files["clean"], name=name), learner="nyga")
    *_, last = client.follow(started)
    assert (last.files["dataset"].id, last.files["dataset"].name) == (gappy.id, name)
    assert [each.id for each in client.datasets(name=name).items][:1] == [gappy.id]
    assert started.id in [each.id for each in client.jobs(kind="learn").items]
    assert gappy.warnings and not last.result.warnings

    async def followed():
        async with AsyncClient() as other:
            return [state async for state in other.follow(started)]

    assert asyncio.run(followed()) == [last]


def test_lists_are_filtered_by_name_and_kind(make_api):
    http = make_api()
    for seed, name in enumerate(["night", "day", "night", "night"]):
        last = http.post("/v1/datasets", content=robot_log(seed, rows=9), params={"name": name}).json()
    http.post("/v1/datasets", content=robot_log(3, rows=9), params={"name": "a copy"})
    pages = [http.get("/v1/datasets", params={"name": "night", "offset": at, "limit": 2}).json() for at in (0, 2)]
    assert [(page["total"], len(page["items"])) for page in pages] == [(3, 2), (3, 1)]
    (copy,) = http.get("/v1/datasets?name=a copy").json()["items"]
    assert (copy["id"], copy["name"]) == (last["id"], "a copy")

    exact = start(http, upload_pair(http))
    http.post("/v1/learn", json={"dataset": last["id"]})
    assert http.get("/v1/circuits?name=night").json()["total"] == 0
    assert [each["id"] for each in http.get("/v1/jobs?kind=exact-l1&status=queued").json()["items"]] == [exact]
    assert http.get("/v1/jobs?kind=learn&status=failed").json()["total"] == 0
    refusal(http.get("/v1/jobs?kind=exact"), 422, "kind", "exact-l1")


def test_a_label_that_looks_like_an_upload_id_stays_whole(http):
    spans = tuple(f"{'a' * 32}-{digit * 16}" for digit in "12")

    def circuit(starts):
        builder = CircuitBuilder([Variable("span", "symbolic", spans), Variable("x", "continuous")])
        parts = [
            builder.product([builder.discrete("span", {span: 1}), builder.uniform("x", start, start + 1)])
            for span, start in zip(spans, starts, strict=True)
        ]
        return builder.build(builder.sum(parts, [0.5, 0.5]))

    pair = upload_pair(http, [circuit((0, 0)), circuit((0, 0.5))])
    jobs = [job(http, "l1/exact", **pair, given={"span": span}) for span in spans]
    assert [each["result"]["l1"] for each in jobs] == pytest.approx([0, 1])
    assert tuple(each["request"]["given"]["span"] for each in jobs) == spans
