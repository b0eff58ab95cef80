"""The settings of the store. Each is read from the environment: `redis_url` from `PCDIST_REDIS_URL`."""

from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

MEBIBYTE = 2**20


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PCDIST_", env_ignore_empty=True, allow_inf_nan=False)

    redis_url: str | None = Field(None, pattern="^(redis|rediss|unix)://", repr=False)
    job_expiry_seconds: PositiveFloat = 7 * 86400
    lease_seconds: PositiveFloat = 10
    max_lost_slices: PositiveInt = 4
    max_queued_jobs: PositiveInt = 1000
    cache_bytes: PositiveInt = 256 * MEBIBYTE
    process_cache_bytes: PositiveInt = 256 * MEBIBYTE
