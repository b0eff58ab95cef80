"""The settings of a worker, beside those of the store."""

import sys
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from pcdist_store.settings import StoreSettings


class WorkerSettings(StoreSettings):
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = Field(
        default_factory=lambda: "WARNING" if sys.stderr.isatty() else "INFO"
    )
    slice_seconds: PositiveFloat = 1
    reconcile_seconds: PositiveFloat = 1
    max_exact_work_seconds: PositiveFloat = 30 * 86400
