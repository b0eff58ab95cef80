"""The settings of the store. Each is read from the environment: `redis_url` from `PCDIST_REDIS_URL`."""

from typing import Annotated

from pydantic import AfterValidator, DirectoryPath, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from pcdist_store.connection import checked_url
from pcdist_store.files import checked_files_url

MEBIBYTE = 2**20


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PCDIST_", env_ignore_empty=True, allow_inf_nan=False)

    redis_url: Annotated[str, AfterValidator(checked_url)] | None = Field(None, repr=False)
    redis_dir: DirectoryPath | None = None
    """Where Redis keeps its files, if that is on this host."""
    files_url: Annotated[str, AfterValidator(checked_files_url)] | None = None
    job_expiry_seconds: PositiveFloat = 7 * 86400
    lease_seconds: PositiveFloat = 10
    max_lost_slices: PositiveInt = 4
    max_queued_jobs: PositiveInt = 1000
    cache_bytes: PositiveInt = 256 * MEBIBYTE
    process_cache_bytes: PositiveInt = 256 * MEBIBYTE
