"""What the text of a table's cell means: a number, a label or a plain value."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from vicinal import specs
from vicinal.errors import InputError
from vicinal.plain import cell as spreadsheet_cell
from vicinal.topologies.graph import Label
from vicinal.wording import quoted

_NUMBER = re.compile(r"[-+−]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,3})?")
_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}([.,'’\s])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_EITHER_WAY = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # a fraction, or thousands
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?"}


def is_number(text: str) -> bool:
    text = text.removesuffix("%").rstrip()
    return bool(_NUMBER.fullmatch(text) or _GROUPED.fullmatch(text))


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def is_placeholder(text: str) -> bool:
    """Whether this is what programs write where they have no number."""
    return is_missing(text) or bool(re.fullmatch(r"-?inf(inity)?|#.*[!?]", text, re.IGNORECASE))


def shows_decimal_comma(text: str) -> bool:
    """Whether this is a number whose comma can only be a decimal mark."""
    if "," not in text or not is_number(text) or _EITHER_WAY.fullmatch(text):
        return False
    return text.count(",") == 1 and text.rfind(",") > text.rfind(".")


def number(text: str, what: str, decimal_comma: bool = False) -> float:
    """A finite number. `decimal_comma` says that other cells of the table show one."""
    if not is_number(text):
        raise InputError(f"{what} must be a number, got {quoted(text) if text else 'nothing'}")
    digits = text.removesuffix("%").rstrip()
    if _EITHER_WAY.fullmatch(digits):
        if ("," in digits) != decimal_comma:
            whole, fraction = re.split("[.,]", digits)
            raise InputError(
                f"{what} {text!r} may mean {whole}{fraction} or {whole} and a fraction; "
                "save the file with decimal points and no thousands separators"
            )
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    digits = digits.replace(",", ".").replace("−", "-")
    value = float(Decimal(digits) / 100 if text.endswith("%") else digits)
    if not math.isfinite(value):
        raise InputError(f"{what} is too large: {quoted(text)}")
    return value


def value(text: str, what: str, decimal_comma: bool = False) -> Any:
    """An int, a float or a bool if it is written as one (`007` is not), or else the text."""
    if isinstance(whole := specs.label(text), int):
        return whole
    if is_number(text) and not (text.isdigit() and text.startswith("0")):
        return number(text, what, decimal_comma)
    return {"true": True, "false": False}.get(text.lower(), unescaped(text))


def labels(texts: Iterable[str]) -> dict[str, Label]:
    """The label that each text stands for."""
    found = {text: _label(text) for text in dict.fromkeys(texts)}
    # numpy and pandas write whole numbers as 1.0, but beside 1.1 that is a name.
    names = [text for text, label in found.items() if isinstance(label, str)]
    if all(_is_whole_float(text) for text in names):
        found.update({text: int(float(text.replace(",", "."))) for text in names})
    return found


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the cell."""
    return text[1:] if text.startswith("'") and spreadsheet_cell(text[1:]) == text else text


def _label(text: str) -> Label:
    # East Asian keyboards type full-width digits.
    return specs.label(unicodedata.normalize("NFKC", text) if text.isdecimal() else unescaped(text))


def _is_whole_float(text: str) -> bool:
    if not re.search("[.,]|[eE][+]", text) or not _NUMBER.fullmatch(text) or "−" in text:
        return False
    parsed = float(text.replace(",", "."))
    return parsed.is_integer() and abs(parsed) < 2**53 and not re.fullmatch(r"[1-9]\d*,000", text)
