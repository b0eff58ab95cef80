"""The manual's examples run, and print what it shows.

After a change of wording, `PCDIST_TEST_REWRITE=1 pytest tests/service/test_manual.py` updates it.
"""

import doctest
import inspect
import os
import re
import shlex
import shutil
import uuid
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pcdist
from pcdist_app.cli import cli

ROOT = Path(__file__).parents[2]
PAGES = [
    pytest.param(page, id=page.name, marks=() if page.stem == "tutorial" else pytest.mark.slow)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if re.search("```(console|python)", page.read_text(encoding="utf-8"))
]
MAIN_FUNCTIONS = """check compare drift l1 estimate_l1 l1_matrix divergences explain fit refit load load_table
probability log_likelihood sample"""
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
"""Commands with their output, or a program that may be followed by its output."""
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e-\d+)?)")


def reads_alike(shown, printed):
    """Timings, spacing and the last digits may differ."""
    ours, theirs = (
        NUMBER.split(" ".join(re.sub(r", \S+ s$", "", text, flags=re.MULTILINE).split()))
        for text in (shown, printed)
    )
    return ours[::2] == theirs[::2] and all(
        float(one) == pytest.approx(float(other), rel=0.05)
        for one, other in zip(ours[1::2], theirs[1::2], strict=True)
    )


def test_only_last_digits_and_timings_may_differ():
    assert reads_alike("L1  1.037\nMethod  grid, 0.7 s", "L1 1.036\nMethod grid, 12 s")
    assert not reads_alike("L1 1.037", "L1 1.2") and not reads_alike("usual 1", "unusual 1")


class Reader:
    """Follows one page. Its model gets a name of its own, since other tests share the service."""

    def __init__(self, capsys):
        self.capsys, self.model, self.status, self.names = capsys, f"arm{uuid.uuid4().hex[:8]}", 0, {}

    def run_command(self, line):
        if line == "echo $?":
            return f"{self.status}\n"
        program, *arguments = shlex.split(re.sub(r" arm\b", f" {self.model}", line), comments=True)
        assert program == "pcdist"
        result = CliRunner().invoke(cli, arguments)
        assert result.exit_code in (0, 1, 3), result.output
        self.status = result.exit_code
        return result.output.replace(self.model, "arm")

    def run_program(self, code):
        self.capsys.readouterr()
        exec(code.replace('"arm"', f'"{self.model}"'), self.names)
        return self.capsys.readouterr().out.replace(self.model, "arm")

    def outputs(self, page):
        """Where each output is shown, and what is printed today."""
        for block in BLOCK.finditer(page):
            if block[1] == "console":
                for command in COMMAND.finditer(page, *block.span(2)):
                    yield command.span(2), self.run_command(command[1])
            elif printed := self.run_program(block[2]):
                assert block[3] is not None, f"Show what this prints:\n{block[2]}"
                yield block.span(3), printed


@pytest.mark.parametrize("path", PAGES)
def test_a_page_shows_what_its_examples_print(path, client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(pcdist.examples.path("bad_night.csv").parent, tmp_path / "examples"))
    page = path.read_text(encoding="utf-8")
    outputs = list(Reader(capsys).outputs(page))
    stale = [(span, printed) for span, printed in outputs if not reads_alike(page[slice(*span)], printed)]
    if os.environ.get("PCDIST_TEST_REWRITE"):
        for (start, end), printed in reversed(stale):
            page = page[:start] + printed + page[end:]
        path.write_text(page, encoding="utf-8")
    else:
        assert [page[slice(*span)] for span, _ in stale] == [printed for _, printed in stale]


@pytest.mark.parametrize(
    "path",
    [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda path: path.name,
)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text(encoding="utf-8")):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def examples_pass(function):
    test = doctest.DocTestParser().get_doctest(function.__doc__, {}, function.__name__, None, 0)
    return test.examples and not doctest.DocTestRunner(verbose=False).run(test).failed


@pytest.mark.parametrize("name", MAIN_FUNCTIONS.split())
def test_a_function_does_what_its_docstring_shows(name):
    function = getattr(pcdist, name)
    assert examples_pass(function)
    described = re.findall(r"\w+", " ".join(re.findall(r"^\s*([\w, ]+)$", function.__doc__, re.MULTILINE)))
    assert {*inspect.signature(function).parameters, "Returns"} <= set(described)


@pytest.mark.parametrize("name", ["check", "compare", "l1", "push"])
def test_a_method_of_the_client_does_what_its_docstring_shows(name, client):
    assert examples_pass(getattr(client, name))
