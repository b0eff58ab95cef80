"""Runs Evidently's default drift report on pairs of CSV files, in its own environment, and prints JSON."""

import json
import sys
import time
from typing import Any

import pandas
from evidently import Report
from evidently.presets import DataDriftPreset


def reported(before: str, after: str) -> dict[str, Any]:
    reference, current = pandas.read_csv(before), pandas.read_csv(after)
    began = time.perf_counter()
    snapshot = Report([DataDriftPreset()]).run(current, reference)
    seconds = time.perf_counter() - began
    count = snapshot.dict()["metrics"][0]["value"]
    return {"seconds": seconds, "columns": int(count["count"]), "share": count["share"]}


if __name__ == "__main__":
    files = sys.argv[1:]
    print(json.dumps([reported(*pair) for pair in zip(files[::2], files[1::2], strict=True)]))
