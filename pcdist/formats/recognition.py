"""Tells a file's format from its first bytes, and turns it into text."""

import codecs
import contextlib
import json
import re
import zlib

from pcdist.errors import InvalidFile
from pcdist.formats.limits import GZIP_MAGIC

_HEAD_BYTES = 1 << 18
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|[(][dl]p\d+\n|[}\]]q[\x00\x01]|c[\w.]+\n[\w.]+\n[pq][\d\x00\x01]|PK\x03\x04.{26}[^\0]{0,255}\.pkl",
    re.DOTALL,
)
_COMMENTS = re.compile(r"(?:\s*+c[^\n]*+)*+\s*+")
_FIRST_RECORDS = {
    "psdd": r"psdd[ \t]+\d+\s*$",
    "jpc": r"jpc[ \t]+\d+\s*$",
    "vtree": r"vtree[ \t]+\d+\s*$|L[ \t]+\d+[ \t]+\d+\s*$",
    "spn": r"\([ \t]*\d[\d \t]*\)\s*$",
    "regression": r"(?i:logisi?tic|regression) Circuit\s*$",
}


def recognise(content: bytes) -> str | None:
    """One of json, psdd, jpc, spn, vtree, regression and pickle."""
    if _PICKLE.match(content):
        return "pickle"
    head = codecs.decode(content[:_HEAD_BYTES], json.detect_encoding(content), "replace").replace("\r", "\n")
    if re.match(r"\s*(\{|\[\s*[\[\]{])", head):
        return "json"
    body = _COMMENTS.sub("", head, count=1)
    for name, first_record in _FIRST_RECORDS.items():
        if re.match(first_record, body, re.MULTILINE):
            return name
    if re.match(r"[LTICB]([ \t]+-?\d+){3}", body):
        return "jpc" if re.search(r"^[PSICB][ \t]", body, re.MULTILINE) else "psdd"
    return None


def decoded(content: bytes) -> str:
    """UTF-8, with or without a byte-order mark, or the UTF-16 that Windows tools write."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidFile(f"At line {line}: the file is not {error.encoding} text. Save it as UTF-8.") from None


def looks_like_circuit(data: bytes) -> bool:
    """Whether a plain or gzipped file is meant as a circuit, rather than a table. It may still be refused."""
    return _recognise_start(data) is not None


def looks_like_regression(data: bytes) -> bool:
    """Whether a plain or gzipped file is meant as a regression circuit."""
    return _recognise_start(data) == "regression"


def _recognise_start(data: bytes) -> str | None:
    if data.startswith(GZIP_MAGIC):
        with contextlib.suppress(zlib.error):
            data = zlib.decompressobj(wbits=31).decompress(data[:_HEAD_BYTES], _HEAD_BYTES)
    return recognise(data)
