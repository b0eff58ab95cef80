"""The settings of a worker, beside those of the store."""

from pydantic import PositiveFloat

from pcdist_store.settings import StoreSettings


class WorkerSettings(StoreSettings):
    slice_seconds: PositiveFloat = 1
    reconcile_seconds: PositiveFloat = 1
    max_exact_work_seconds: PositiveFloat = 30 * 86400
