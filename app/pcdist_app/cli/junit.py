"""A command's verdict as a JUnit report, which CI servers show."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Annotated
from xml.etree import ElementTree

from pcdist.errors import PcdistError
from pcdist_app.cli.exits import EXCEEDS
from pcdist_app.cli.flags import option
from pcdist_app.cli.output import plain

JUnit = Annotated[Path | None, option(None, "Write the verdict as a JUnit report, for a CI server.", "FILE.xml")]
Record = Callable[[int, Iterable[str]], None]
"""Takes the exit status, and lines that say why: the first is the message."""


@contextmanager
def junit_report(path: Path | None, command: str, case: str, inputs: Iterable[Path | None]) -> Iterator[Record]:
    """One test case. A command that fails reports an error, so that no earlier report is left to be read."""
    if path is None:
        yield lambda status, lines: None
        return
    from pcdist_app.cli.work import check_output

    check_output(path, inputs)
    path.unlink(missing_ok=True)
    began = perf_counter()

    def write(fault: str | None, kind: str, lines: Iterable[str]) -> None:
        texts, seconds = [plain(line) for line in lines], f"{perf_counter() - began:.3f}"
        counts = {"tests": "1", "failures": str(int(fault == "failure")), "errors": str(int(fault == "error"))}
        root = ElementTree.Element("testsuites", counts)
        suite = ElementTree.SubElement(root, "testsuite", counts, name=f"pcdist {command}", time=seconds)
        test = ElementTree.SubElement(
            suite, "testcase", classname=f"pcdist.{command}", name=plain(case), time=seconds
        )
        details = {"type": kind, "message": texts[0]} if fault else {}
        ElementTree.SubElement(test, fault or "system-out", details).text = "\n".join(texts)
        ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)

    try:
        yield lambda status, lines: write(
            "failure" if status else None, "exceeds" if status == EXCEEDS else "undecided", lines
        )
    except (PcdistError, OSError) as error:
        if not path.exists():
            write("error", type(error).__name__, [str(error)])
        raise
