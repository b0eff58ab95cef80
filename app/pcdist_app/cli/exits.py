"""Exit statuses. A pipeline reads 1 as "the models differ", so nothing else may end with it."""

import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from pcdist.errors import PcdistError
from pcdist_app.cli.output import complain

EXCEEDS, BAD_INPUT, UNDECIDED, CRASHED = 1, 2, 3, 70
INTERRUPTED, PIPE_CLOSED = 130, 141


def verdict_status(verdict: str | None) -> int:
    return {"exceeds": EXCEEDS, "changed": EXCEEDS, "unusual": EXCEEDS, "undecided": UNDECIDED}.get(
        verdict or "", 0
    )


class Guarded(TyperGroup):
    """Gives each way in which a command can fail its status."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _failures_as_statuses():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _failures_as_statuses():
            return super().invoke(ctx)


def _with_flags(message: str) -> str:
    return re.sub(r"`([pq]_[a-z_]+)`", lambda option: f"{option[0]} (--{option[1].replace('_', '-')})", message)


@contextmanager
def _failures_as_statuses() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:
        # Python flushes stdout once more as it ends.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(PIPE_CLOSED) from None
    except (PcdistError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        complain(f"{error.filename}: {error.strerror}." if named else _with_flags(str(error)))  # type: ignore[union-attr]
        raise typer.Exit(BAD_INPUT) from None
    except Exception as error:
        if type(error).__module__.partition(".")[0] in ("typer", "click"):
            raise
        traceback.print_exc()
        complain("This is a fault of pcdist, and no verdict on the input.")
        raise typer.Exit(CRASHED) from None
