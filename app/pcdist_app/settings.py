"""All settings of the service. Each is read from the environment: `max_rows` from `PCDIST_MAX_ROWS`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import NoDecode

from pcdist.errors import InvalidInput
from pcdist.formats.limits import DEFAULT_LIMITS, Limits
from pcdist.runtime.threads import thread_count
from pcdist_store.settings import MEBIBYTE
from pcdist_worker.settings import WorkerSettings

MEMORY_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (words := [word.strip() for word in value.split(",") if word.strip()]):
        raise ValueError("it is set, but lists nothing")
    return words


def _is_address(url: str) -> bool:
    import httpx

    if not re.fullmatch(r"https?://(\S+@)?([\w-]+(\.[\w-]+)*\.?|\[[\w:.]+\])(:\d{1,5})?([/?]\S*)?", url):
        return False
    try:
        parsed = httpx.URL(url)
        return bool(parsed.host) and (parsed.port is None or 0 < parsed.port < 2**16)
    except (httpx.InvalidURL, ValueError):
        return False


CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(WorkerSettings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: Annotated[str, BeforeValidator(lambda path: path.rstrip("/"))] = Field(
        "", pattern=r"^(/[\w.~-]+)*$"
    )
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Path(
        "~/.local/share/pcdist"
    )
    compile_ahead: bool = True
    workers: NonNegativeInt | None = None
    redis_max_bytes: PositiveInt = MEMORY_BYTES // 2

    api_keys: CommaSeparated = Field([], repr=False)
    read_keys: CommaSeparated = Field([], repr=False)
    allow_unauthenticated: bool = False
    allowed_hosts: CommaSeparated = Field([])

    webhook_urls: CommaSeparated = Field([], repr=False)
    webhook_secret: str = Field("", repr=False, validate_default=True)
    webhook_timeout_seconds: PositiveFloat = 15

    max_upload_bytes: PositiveInt = 512 * MEBIBYTE
    max_decompressed_bytes: PositiveInt = DEFAULT_LIMITS.max_bytes
    max_json_bytes: PositiveInt = 16 * MEBIBYTE
    max_reply_bytes: PositiveInt = 128 * MEBIBYTE
    max_request_memory_bytes: PositiveInt = max(MEMORY_BYTES // 4, 2048 * MEBIBYTE)
    max_nodes: PositiveInt = DEFAULT_LIMITS.max_nodes
    max_variables: PositiveInt = DEFAULT_LIMITS.max_variables
    max_nesting: PositiveInt = DEFAULT_LIMITS.max_nesting
    max_rows: PositiveInt = DEFAULT_LIMITS.max_rows
    max_samples: PositiveInt = 100_000_000
    max_request_seconds: PositiveFloat = 60
    max_wait_seconds: PositiveFloat = 3600
    max_running_requests: PositiveInt = Field(default_factory=lambda: max(4, thread_count()))
    max_waiting_requests: NonNegativeInt = 256

    @field_validator("read_keys")
    @classmethod
    def _other_keys(cls, keys: list[str], info: ValidationInfo) -> list[str]:
        if set(keys) & set(info.data.get("api_keys", ())):
            raise ValueError("one of them is in PCDIST_API_KEYS too, which may change everything")
        return keys

    @field_validator("webhook_urls")
    @classmethod
    def _addresses(cls, urls: list[str]) -> list[str]:
        for number, url in enumerate(urls, start=1):
            if not _is_address(url):
                raise ValueError(f"address {number} is not of the form http[s]://HOST[:PORT][/PATH]")
        return list(dict.fromkeys(urls))

    @field_validator("webhook_secret")
    @classmethod
    def _strong_secret(cls, secret: str, info: ValidationInfo) -> str:
        digits = re.fullmatch(r"(?:whsec_)?([A-Za-z0-9+/]{32,})={0,2}", secret)
        # No base64 has one digit more than a multiple of four.
        if info.data.get("webhook_urls") and (not digits or len(digits[1]) % 4 == 1):
            raise ValueError('webhooks need 24 bytes or more in base64: echo "whsec_$(openssl rand -base64 32)"')
        return secret

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.read_keys)

    @property
    def limits(self) -> Limits:
        """For the readers of files."""
        named_alike = self.model_dump(include=set(Limits.model_fields))
        return Limits(max_bytes=self.max_decompressed_bytes, **named_alike)


def read_settings(**options: Any) -> Settings:
    """The environment, overridden by those options of a command that were given."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"PCDIST_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InvalidInput("; ".join(faults)) from None
