"""What a file's first bytes say about it. The client imports this too, so it needs no NumPy."""

import codecs
import contextlib
import json
import re
import zlib

from pcdist.errors import InvalidFile
from pcdist.formats.contents import GZIP_MAGIC

_HEAD_BYTES = 1 << 18
_COMMENTS = r"(?:\s*+c[^\n]*+)*+\s*+"
_PICKLE = re.compile(
    rb"\x80[\x02-\x05]|[(][dl]p\d+\n|[}\]]q[\x00\x01]|c[\w.]+\n[\w.]+\n[pq][\d\x00\x01]|PK\x03\x04.{26}[^\0]{0,255}\.pkl",
    re.DOTALL,
)
_UNPACK = "Unpack it, and give the one file that is meant, plain or gzipped."
_GIVE_DATA = "Give a table, a recording or a circuit."
_FOREIGN = {
    rb"(\xef\xbb\xbf)?version https://(git-lfs|hawser)\.github\.com/spec/": (
        "a Git LFS pointer, which only stands in for the real file. Fetch that with `git lfs pull`."
    ),
    rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/|mimetype)": "a workbook or another office document.",
    rb"PK(\x03\x04|\x05\x06|\x07\x08)": f"a zip archive. {_UNPACK}",
    rb".{257}ustar(\0| {2}\0)": f"a tar archive. {_UNPACK}",
    rb"7z\xbc\xaf\x27\x1c": f"a 7z archive. {_UNPACK}",
    rb"Rar!\x1a\x07": f"a RAR archive. {_UNPACK}",
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,20}\0|RIFF.{4}WEBP|II\*\0|MM\0\*": f"a picture. {_GIVE_DATA}",
    rb"\0.{3}ftyp|\x1aE\xdf\xa3|RIFF.{4}(AVI |WAVE)": f"a video or a sound. {_GIVE_DATA}",
    rb"WPILOG[\0-\x09]": "a WPILib log. Export it as CSV (table) or MCAP with AdvantageScope, and give that.",
    rb"\xa3\x95\x80|FMT, ?128, ?89, ?FMT": (
        "an ArduPilot log. Export a type of message with `mavlogdump.py --format csv --types ATT`."
    ),
    rb"BZh[1-9](1AY&SY|\x17rE8P)": f"compressed with bzip2 (.bz2). {_UNPACK}",
    rb"\xfd7zXZ\0": f"compressed with xz (.xz). {_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"compressed with Zstandard (.zst). {_UNPACK}",
}


def refuse_foreign(content: bytes) -> None:
    """Name what we never open: a pickle, an archive, another compression than gzip, a stand-in for a file."""
    if is_pickle(content):
        raise InvalidFile(
            "The file is a pickle, which is never opened, because that would run any code in it. Save the model "
            "as text: `tree.save(path, protocol='json')` in pyjpt, `json.dump(model.to_json(), file)` in "
            "probabilistic-model, `spn_to_str_equation(spn)` in SPFlow 0. A model of cirkit, PyJuice or SPFlow 1 "
            "that you trust takes two lines: `model = torch.load(path, weights_only=False)`, or in PyJuice "
            "`model = pyjuice.load(path)`, and then `pcdist.save(model, 'model.json')`."
        )
    for magic, what in _FOREIGN.items():
        if re.match(magic, content, re.DOTALL):
            raise InvalidFile(f"The file is {what}")


def is_pickle(content: bytes) -> bool:
    return bool(_PICKLE.match(content))


def start_of(data: bytes) -> bytes:
    """Enough of a plain or gzipped file's content to tell its format."""
    if data.startswith(GZIP_MAGIC):
        with contextlib.suppress(zlib.error):
            return zlib.decompressobj(wbits=31).decompress(data[:_HEAD_BYTES], _HEAD_BYTES)
    return data[:_HEAD_BYTES]


def head_of(content: bytes, size: int = _HEAD_BYTES) -> str:
    return codecs.decode(content[:size], json.detect_encoding(content), "replace").replace("\r", "\n")


def starts_with(head: str, record: str) -> bool:
    """Whether the first line below any `c` comments matches a pattern."""
    return bool(re.match(rf"{_COMMENTS}(?:{record})\s*$", head, re.MULTILINE))


def looks_like_regression(data: bytes) -> bool:
    """Whether a plain or gzipped file is meant as a regression circuit."""
    return starts_with(head_of(start_of(data)), r"(?i:logisi?tic|regression) Circuit")
