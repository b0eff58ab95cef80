"""A command's verdict as a JUnit report, which CI servers show."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any
from xml.etree import ElementTree

import typer
from typer.core import TyperGroup

from pcdist.errors import PcdistError
from pcdist_app.cli.exits import EXCEEDS
from pcdist_app.cli.flags import option
from pcdist_app.cli.output import plain

JUnit = Annotated[Path | None, option(None, "Write the verdict as a JUnit report, for a CI server.", "FILE.xml")]
Record = Callable[[int, Iterable[str]], None]
"""Takes the exit status, and lines that say why: the first is the message."""


class Reporting(TyperGroup):
    """However a command with --junit fails, even over its flags, no earlier report is left to be read."""

    def invoke(self, ctx: Any) -> Any:
        words = [part for word in ctx.args for part in (word.split("=", 1) if word[:8] == "--junit=" else [word])]
        paths = [Path(value) for flag, value in pairwise(words) if flag == "--junit"]
        if not paths or "--help" in words:
            return super().invoke(ctx)
        # With the report's name forgotten, the word after the flag is one of the user's logs.
        with suppress(OSError):
            if _is_report(paths[-1]):
                paths[-1].unlink()
        try:
            return super().invoke(ctx)
        except (typer.Exit, BrokenPipeError):
            raise
        except BaseException as error:
            with suppress(OSError):
                if not paths[-1].exists():
                    message = getattr(error, "format_message", error.__str__)() or type(error).__name__
                    command = ctx.invoked_subcommand or ""
                    _write(paths[-1], command, command, 0.0, "error", type(error).__name__, [message])
            raise


@contextmanager
def junit_report(path: Path | None, command: str, case: str, inputs: Iterable[Path | None]) -> Iterator[Record]:
    """One test case, which is an error if the work fails."""
    if path is None:
        yield lambda status, lines: None
        return
    from pcdist_app.cli.work import check_output

    check_output(path, inputs)
    path.unlink(missing_ok=True)
    began = perf_counter()

    def write(fault: str | None, kind: str, lines: Iterable[str]) -> None:
        _write(path, command, case, perf_counter() - began, fault, kind, lines)

    try:
        yield lambda status, lines: write(
            "failure" if status else None, "exceeds" if status == EXCEEDS else "undecided", lines
        )
    except (PcdistError, OSError) as error:
        if not path.exists():
            write("error", type(error).__name__, [str(error)])
        raise


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"<testsuite" in file.read(1000)


def _write(
    path: Path, command: str, case: str, seconds: float, fault: str | None, kind: str, lines: Iterable[str]
) -> None:
    texts, time = [plain(line) for line in lines], f"{seconds:.3f}"
    counts = {"tests": "1", "failures": str(int(fault == "failure")), "errors": str(int(fault == "error"))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=f"pcdist {command}", time=time)
    test = ElementTree.SubElement(suite, "testcase", classname=f"pcdist.{command}", name=plain(case), time=time)
    details = {"type": kind, "message": texts[0]} if fault else {}
    ElementTree.SubElement(test, fault or "system-out", details).text = "\n".join(texts)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
