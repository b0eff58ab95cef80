"""Other libraries, and releases of probabilistic-model, each in an environment of its own under .tools."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from benchmarks.answers import ROOT
from benchmarks.page import Figures

REQUIREMENTS = {"6.1.1": ["pm6.txt"], "26.7.0": ["pm26.txt", "pm26-learning.txt"]}
SCRIPT = Path(__file__).with_name("peer_script.py")


def ask_peer(release: str, task: str, runs: int, *arguments: object) -> Figures:
    """The median `seconds` and the last `value` of a task in peer_script.py."""
    python = _python(f"probabilistic-model-{release}", REQUIREMENTS[release])
    command = [str(word) for word in (python, "-P", SCRIPT, task, runs, *arguments)]
    # The reference files hold labels as hashes, under this seed.
    reply = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "0"}, capture_output=True, text=True)
    if reply.returncode:
        raise RuntimeError(f"probabilistic-model {release} failed at {task}:\n{reply.stderr[-3000:]}")
    return json.loads(reply.stdout.splitlines()[-1]) | {"release": release}


def ask_evidently(*pairs: Sequence[Path]) -> list[Figures]:
    """For each pair of CSV files, what evidently_script.py reports."""
    script, files = SCRIPT.with_name("evidently_script.py"), [file for pair in pairs for file in pair]
    command = [str(word) for word in (_python("evidently", ["evidently.txt"]), "-P", script, *files)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"DO_NOT_TRACK": "1"}).splitlines()[-1])


def peer_packages(name: str = "peers") -> Path:
    """A folder for `sys.path`, with what a list in requirements/ names."""
    return next(_python(name, [f"{name}.txt"]).parents[1].glob("lib/*/site-packages"))


def _python(name: str, requirements: list[str]) -> Path:
    home = ROOT / ".tools" / name
    python, installed = home / "bin" / "python", home / "requirements.txt"
    wanted = "".join((ROOT / "requirements" / file).read_text() for file in requirements)
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {name} into {home}", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True, with_pip=True)
        (pending := home / "pending.txt").write_text(wanted)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", "-r", pending], check=True)
        pending.rename(installed)
    return python
