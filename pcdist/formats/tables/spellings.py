"""How numbers, truth values, dates, vectors and missing cells are spelt. Python and polars share the patterns."""

import re
from typing import Literal

Mark = Literal[".", ","]

_ABSENT = r"\?|NA|N/A|n/a|NaN|nan|NAN|NaT|NULL|null|<NA>|\\N"
_SPREADSHEET_ERROR = (
    r"#(?:N/[ABD]|NV|[¡¿]?(?:DIV/0|DEEL/0|VAL(?:UE|EUR|OR|ORE)|WERT|WAARDE|REF|RIF|BEZUG|NUM|ZAHL|GETAL|NOMBRE"
    r"|NAME|NOME?|NAAM|NULL?|NULO|SPILL|CALC)[!?])"
)
_OTHER_NAN = r"(?i:[-+]?(?:\.?nan(?:\(\w*\))?|1[.,]#(?:[qs]nan|ind)0*))"
MISSING = rf"^(?:{_ABSENT}|{_SPREADSHEET_ERROR}|)$"
MISSING_NUMBER = rf"^(?:{_ABSENT}|{_SPREADSHEET_ERROR}|{_OTHER_NAN}|None|none|na|--?|–|—|\.|)$"
"""Among words, those that are added here may be labels."""
INFINITY = r"(?i)^([-+]?)(?:\.inf|1[.,]#inf0*|∞)$"
"""As YAML, old C libraries of Windows and .NET write it."""

_TRUE = "true wahr vrai verdadero verdadeiro vero waar prawda pravda sant sann sand tosi igaz doğru истина"
_FALSE = "false falsch faux falso onwaar fałsz nepravda falskt usann falsk epätosi hamis yanlış yanliş ложь"
TRUTHS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
"""In lower case, in the languages of spreadsheets."""

_MONTH = (
    r"(?:jan|ene|gen|f[eé][bv]|m[aä]r|mrt|a[pbv]r|ma[iyg]|mei|ju[nli]|giu|lug|aug|ago|août|se[pt]|o[cktu]t|nov"
    r"|d[eéi][cz])[a-z]{0,7}\.?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    rf"|[0-9]{{1,2}}\.?[-/ ]{_MONTH}[-/ ][0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
    rf"|[0-9]{{4}}-{_MONTH}-[0-9]{{1,2}}|[0-9]{{4}}年[0-9]{{1,2}}月[0-9]{{1,2}}日"
)
_ZONE = r"(?: ?(?:z|utc|gmt))?(?: ?[+-][0-9:]{1,5})?(?: (?-i:[A-Z]{3,5})| ?\[?[a-z]+/[a-z_/]+\]?| \([a-z ]+\))?"
_TIME = rf"[0-9]{{1,2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:[.,:][0-9]+)?)?(?:\s?[ap]\.?m\.?)?{_ZONE}"
_DURATION = r"-?[0-9]+ days?,? \+?[0-9]{1,2}:[0-9]{2}:[0-9.]{2,12}"
"""As pandas and Python print one."""
DATE = (
    rf"(?i)^(?:{_WEEKDAY}(?:{_DAY})(?:,?[-t_ /:] ?{_TIME}|[-t_ ][0-9]{{2}}[-.][0-9]{{2}}[-.][0-9.]{{2,12}}z?)?"
    rf"|{_TIME}|{_DURATION}|{_WEEKDAY}{_MONTH} +[0-9]{{1,2}} {_TIME}(?: [0-9]{{4}})?"
    r"|(?:19|20)[0-9]{2}[01][0-9][0-3][0-9][-t_ ][0-9]{6}(?:\.[0-9]+)?z?)$"
)

QUANTITY = r"^[-+(']?[$€£¥<>~]? ?[-+]?[0-9][0-9.,'_ ]*[^0-9]{0,8}$"
"""A number, perhaps with a unit, a currency or an accountant's sign."""
PRINTED = r"^(?:(?:np\.\w+|tensor|array)\(\[?|\[+ *)-?[0-9]+\.|^[-+]?[0-9]*\.[0-9]+[dD][-+][0-9]+$"
"""A number as NumPy, PyTorch or Fortran prints it."""
AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
"""Its mark may be a decimal mark, or stand between thousands."""
VERSION = r"^[0-9]+(?:\.[0-9]+)*$"

WRAPPED_VECTOR = r"(?s)^(?:np\.)?(?:array|tensor)\((?:'\w', )?(\[.*,.*\])[^\[\]]*\)$"
RECORD = r"""^\{\s*["'].*:.*\}$"""
"""Named parts, as JSON or Python prints them."""
WRAPPED_ELEMENT = r"np\.\w+\(([^()]*)\)"
_ELEMENT = r"(?:np\.\w+\()?(?:[-+]?(?:\.?[0-9][0-9.e+-]*|nan|inf(?:inity)?)|none|null|true|false)"
_ELEMENTS = rf"(?:{_ELEMENT}[\s,;()\[\]]+)*(?:{_ELEMENT})?"
VECTOR = rf"(?i)^(?:\[[\s(\[]*{_ELEMENTS}\]|\([\s(\[]*{_ELEMENT}[\s)\]]*,[\s(\[]*{_ELEMENTS}\))$"
"""Numbers in brackets, as Python, JSON, NumPy or MATLAB prints them. `(5)` is an accountant's −5."""

_VALUE = re.compile(r"(?i)[-+−]?(?:[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?|inf|infinity)|true|false")
_DATE, _INFINITY = re.compile(DATE), re.compile(INFINITY)
_VECTORS = [re.compile(pattern) for pattern in (VECTOR, WRAPPED_VECTOR)]
_MISSING_NUMBER = re.compile(MISSING_NUMBER)
_LONGEST_VALUE = 400


def is_missing(cell: str) -> bool:
    return bool(_MISSING_NUMBER.match(cell))


def is_vector(cell: str) -> bool:
    """Of a long one only the start is looked at."""
    cell = f"[{cell[1:-1]}]" if cell.startswith("{") and cell.endswith("}") else cell
    if not cell.endswith(("]", ")")):
        return False
    if len(cell) > _LONGEST_VALUE:
        return bool(re.match(r"(?:(?:np\.)?array\(|tensor\(|'\w', |[\s(\[])+(?:[-+.\d]|nan|inf|np\.)", cell[:80]))
    return any(pattern.match(cell) for pattern in _VECTORS)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a truth value, a date or a vector, and so no name of a column."""
    if len(cell) <= _LONGEST_VALUE and (_VALUE.fullmatch(cell) or _DATE.match(cell) or _INFINITY.match(cell)):
        return True
    return (cell.isupper() and cell.lower() in TRUTHS) or is_vector(cell)
