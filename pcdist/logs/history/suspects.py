"""One fault shows in many columns. This keeps a cause for each fault, and lists the other columns with it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pcdist.logs.causes import phrases
from pcdist.logs.history.result import RunCause

MOST_CAUSES = 8


class Suspect(NamedTuple):
    columns: list[str]
    describe: Callable[[], RunCause]
    upsets: Collection[str] = ()
    """The columns that depend on these, and so need no cause of their own."""
    can_follow: bool = True
    """Whether it is worth a sentence after another cause."""


@dataclass
class _FoundCause:
    cause: RunCause
    upsets: set[str]
    companions: list[str] = field(default_factory=list)
    twins: list[str] = field(default_factory=list)
    """Columns of which the very same would be said, as when a sensor drops out."""

    @property
    def variables(self) -> list[str]:
        return [*self.cause.variables, *self.twins, *self.companions]

    def accounts_for(self, suspect: Suspect, move_as_one: Callable[[list[str]], bool]) -> bool:
        culprit = self.cause.variables[0]
        are_related = culprit in suspect.upsets or not self.upsets.isdisjoint(suspect.columns)
        return are_related or move_as_one([culprit, *suspect.columns])

    def told(self) -> RunCause:
        same = f". The same holds for {phrases.joined(self.twins, 2)}" if self.twins else ""
        return self.cause.model_copy(update={"variables": self.variables, "text": self.cause.text + same})


def causes_of(
    suspects: Iterable[Suspect], known: list[RunCause], move_as_one: Callable[[list[str]], bool]
) -> list[RunCause]:
    """After those `known`, in the suspects' order. `move_as_one` tells whether two columns do."""
    found = [_FoundCause(cause, set()) for cause in known]
    for suspect in suspects:
        is_named = any(name in each.variables for name in suspect.columns for each in found)
        if is_named or (found and not suspect.can_follow):
            continue
        if leader := next((each for each in found if each.accounts_for(suspect, move_as_one)), None):
            leader.companions += suspect.columns if len(suspect.columns) == 1 else []
        elif len(found) < MOST_CAUSES:
            cause = suspect.describe()
            if twin := next((each for each in found if _predicate(each.cause) == _predicate(cause)), None):
                twin.twins += suspect.columns
            else:
                found.append(_FoundCause(cause, set(suspect.upsets)))
    return [each.told() for each in found]


def _predicate(cause: RunCause) -> str:
    return cause.text.replace(cause.variables[0], "", 1)
