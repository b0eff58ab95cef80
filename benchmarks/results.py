"""The stored figures of each section, and when and on what they were measured."""

import json
import os
import platform
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from benchmarks.page import Figures

FOLDER = Path(__file__).with_name("results")
RUNS = FOLDER / "runs.json"


def figures_file(section: str) -> Path:
    return FOLDER / f"{section}.json"


def stored_runs() -> Figures:
    return json.loads(RUNS.read_text()) if RUNS.exists() else {}


def store(section: str, figures: Any, run: Figures) -> None:
    FOLDER.mkdir(exist_ok=True)
    for file, content in ((figures_file(section), figures), (RUNS, stored_runs() | {section: run})):
        file.write_text(json.dumps(content, indent=1) + "\n")


def this_run() -> Figures:
    memory = psutil.virtual_memory().total / 1e9
    packages = ", ".join(f"{name} {version(name)}" for name in ("pcdist", "numba", "numpy", "celery", "fastapi"))
    return {
        "date": date.today().isoformat(),
        "hardware": f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}",
        "versions": f"Python {platform.python_version()}, {packages}",
    }


def _processor() -> str:
    lines = info.read_text().splitlines() if (info := Path("/proc/cpuinfo")).exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), os.uname().machine)
