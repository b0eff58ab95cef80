"""Options, events and rows as the JSON of a request."""

import enum
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from pcdist.errors import InvalidInput, InvalidQuery
from pcdist.protocol.resources import ID_OR_VERSION
from pcdist.runtime.base_models import Options

_NULL_IS_A_VALUE = ("time_limit", "seed")
"""For any other option of a form, null means the same as leaving it out."""


def checked_body(model: type[Options], options: Mapping[str, Any], **placeholders: Any) -> dict[str, Any]:
    """The options that were given, so that the service's defaults apply to the rest.

    `placeholders` stand in for ids, so that a misspelt option is refused before anything is uploaded.
    """
    checked = model.checked(**options, **placeholders)
    return {name: jsonable(getattr(checked, name)) for name in options}


def form_fields(body: Mapping[str, Any]) -> dict[str, str]:
    sent = {name: value for name, value in body.items() if value is not None or name in _NULL_IS_A_VALUE}
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in sent.items()}


def checked_id(id: object) -> str:
    """An id goes into a path, where other text could name another route."""
    if not isinstance(id, str) or not re.fullmatch(ID_OR_VERSION, id):
        raise InvalidInput(f"{id!r} is no id.")
    return id


def json_rows(rows: Any) -> Any:
    """A missing cell of a data frame is an absent value."""
    if not hasattr(rows, "columns"):
        if getattr(rows, "ndim", 0) == 2:
            rows = [{f"x{at}": cell for at, cell in enumerate(row, 1) if cell == cell} for row in rows.tolist()]
        return jsonable(rows)
    if hasattr(rows, "isna"):
        records = rows.astype(object).where(rows.notna(), None).to_dict("records")
    else:
        records = rows.fill_nan(None).to_dicts()
    return jsonable(records)


def jsonable(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value if isinstance(value, str | int | float) else value.name
    if isinstance(value, float) and not math.isfinite(value):
        if math.isnan(value):
            raise InvalidQuery("A value is NaN. Leave the variable out to allow any value.")
        return "Infinity" if value > 0 else "-Infinity"
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if type(value).__module__.startswith("random_events."):
        from pcdist.bridge.events import event_from_random_events

        return jsonable(event_from_random_events(value))
    if isinstance(value, Mapping):
        return {str(key): jsonable(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [jsonable(each) for each in value]
    raise InvalidQuery(f"A value is a number or a label, not {type(value).__name__}.")
