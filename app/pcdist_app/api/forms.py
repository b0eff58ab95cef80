"""Requests that bring files: as the raw body or as multipart, with options in fields or in the query."""

import re
from collections.abc import AsyncIterator
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any, TypeVar, cast

from fastapi import Depends, Request
from starlette.datastructures import ImmutableMultiDict, QueryParams, UploadFile

from pcdist.errors import InvalidInput
from pcdist.runtime.base_models import Options
from pcdist_app.api.routing import is_multipart, strict_json
from pcdist_store.settings import MEBIBYTE

Model = TypeVar("Model", bound=Options)

FILE_SCHEMA = {"type": "string", "format": "binary"}
_URL_ENCODED = "application/x-www-form-urlencoded"
_MAX_FILES, _MAX_FIELDS = 20_000, 1000


class Fields:
    """The fields of a form and of the query. A raw body is the file `file`. An empty field is an absent one."""

    def __init__(self, fields: list[tuple[str, UploadFile | str]]) -> None:
        self._fields = ImmutableMultiDict([(name, value) for name, value in fields if value != ""])

    def get(self, name: str) -> UploadFile | str | None:
        values = self._fields.getlist(name)
        if len(values) > 1:
            raise InvalidInput(f"`{name}` is given {len(values)} times.")
        return values[0] if values else None

    def items(self, name: str) -> list[UploadFile | str]:
        return self._fields.getlist(name)

    def file(self, name: str) -> UploadFile:
        if len(files := self.files(name)) > 1:
            raise InvalidInput(f"`{name}` is given {len(files)} times.")
        return files[0]

    def files(self, name: str) -> list[UploadFile]:
        """One, or the many of a log."""
        values = self._fields.getlist(name)
        files = [value for value in values if isinstance(value, UploadFile)]
        if not 0 < len(files) == len(values):
            raise InvalidInput(f"The form has no file `{name}`. With curl, that is `-F {name}=@PATH`.")
        return files

    def has_files(self, name: str) -> bool:
        """An empty body is none."""
        return any(
            not isinstance(each, str) and (each.size or each.filename) for each in self._fields.getlist(name)
        )

    def text(self, name: str) -> str:
        """Empty for a field that is absent, or holds files."""
        values = self._fields.getlist(name)
        return str(self.get(name)) if any(isinstance(value, str) for value in values) else ""

    async def options(self, model: type[Model], *, besides: tuple[str, ...] = (), **known: Any) -> Model:
        """All fields but those `besides` and those already `known`, checked. A misspelt one is an error."""
        given = [name for name, value in self._fields.items() if isinstance(value, str) or value.size]
        names = [name for name in given if name not in besides and name not in known]
        values = {name: await self._value(name, _json_types(model).get(name, set())) for name in names}
        return model.checked(**values, **known)

    async def _value(self, name: str, types: set[str | None]) -> Any:
        """HTTP libraries send a list as one field for each item."""
        if "array" in types and len(items := self._fields.getlist(name)) > 1:
            return items
        return _typed(name, await self._text(name), types)

    async def _text(self, name: str) -> str:
        """An option may also come from a file, as with curl's `-F label_hashes=@PATH`."""
        value = self.get(name)
        if not isinstance(value, UploadFile):
            return value or ""
        if (value.size or 0) > MEBIBYTE:
            raise InvalidInput(f"`{name}` is a file of over 1 MiB, which no option takes.")
        return (await value.read()).decode("utf-8-sig", errors="replace")


@cache
def _json_types(model: type[Options]) -> dict[str, set[str | None]]:
    schemas = model.model_json_schema()["properties"]
    return {name: {each.get("type") for each in schema.get("anyOf", [schema])} for name, schema in schemas.items()}


def _typed(name: str, text: str, types: set[str | None]) -> Any:
    """Fields are text. One that is not meant as such may be JSON, and a list may be separated by commas."""
    if types <= {"string", "null"}:
        return text
    if text.lstrip().startswith(("{", "[")) or text == "null":
        return strict_json(text, f"`{name}`")
    return [word.strip() for word in text.split(",")] if "array" in types else text


async def _fields(request: Request) -> AsyncIterator[Fields]:
    query: list[Any] = request.query_params.multi_items()
    if is_multipart(request.headers):
        async with request.form(max_files=_MAX_FILES, max_fields=_MAX_FIELDS) as form:
            yield Fields([*query, *form.multi_items()])
        return
    with SpooledTemporaryFile(MEBIBYTE) as spool:
        file = UploadFile(cast(Any, spool), size=0)
        async for chunk in request.stream():
            await file.write(chunk)
        await file.seek(0)
        yield Fields([*query, *await _body_fields(file, request)])


async def _body_fields(body: UploadFile, request: Request) -> list[Any]:
    """A form of only ids and options may come URL-encoded. But curl gives that type to any file too."""
    if request.headers.get("content-type", "").startswith(_URL_ENCODED) and (body.size or 0) <= MEBIBYTE:
        content = await body.read()
        await body.seek(0)
        if re.fullmatch(rb"\w+=[^\n\r]*", content):
            return QueryParams(content.decode(errors="replace")).multi_items()
    return [("file", body)]


Form = Annotated[Fields, Depends(_fields, scope="function")]


def form_body(files: dict[str, str], *models: type[Options]) -> dict[str, Any]:
    """A route's `openapi_extra`, from the descriptions of its files and the models of its options."""
    properties = {name: {**FILE_SCHEMA, "description": description} for name, description in files.items()}
    for model in models:
        for name, field in model.model_fields.items():
            properties.setdefault(name, {"type": "string", "description": field.description or name})
    content = {
        "multipart/form-data": {"schema": {"type": "object", "properties": properties, "required": [*files]}}
    }
    if [*files] == ["file"]:
        content["application/octet-stream"] = {"schema": dict(FILE_SCHEMA)}
    return {"requestBody": {"required": True, "content": content}}
