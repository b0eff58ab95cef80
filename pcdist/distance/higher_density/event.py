"""What a caller can ask of the event of higher density, and what it answers."""

from typing import Any

from pydantic import Field

from pcdist.circuit.variables import Variable
from pcdist.distance.options import ScopeOptions
from pcdist.runtime.base_models import Conditioned

MAX_BOXES = 100_000


class HigherDensityOptions(ScopeOptions):
    max_boxes: int = Field(MAX_BOXES, ge=1, description="Refuse an event of more boxes, counted before merging.")


class HigherDensityEvent(Conditioned):
    """E = {p > q}, the event on which the two circuits disagree the most."""

    boxes: list[dict[str, Any]] = Field(description="E, as an event: a list of disjoint boxes.")
    p_mass: float = Field(description="P(E).")
    q_mass: float = Field(description="Q(E).")
    l1: float = Field(description="2 (P(E) − Q(E)), from 0 to 2.")
    variables: list[Variable] = Field(description="The variables of both circuits, with the labels of either.")

    def to_random_events(self) -> Any:
        """E as an `Event` of random-events, which comes with `pcdist[pm]`."""
        from pcdist.bridge.events import event_to_random_events

        return event_to_random_events(self.boxes, self.variables, disjoint=True)
