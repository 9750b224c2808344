"""Keys as the names of files and HDF5 datasets, and text as spreadsheet cells."""

import re

RESERVED_GROUP = "__emotk__"

# A name must not make a group, hide, or end as a range of rows does in an scp list.
# A percent sign is escaped only where it could be taken for an escape, so most keys are their name.
_UNSAFE = re.compile(rf"/|^\.|^_(?={RESERVED_GROUP[1:]}$)|(?<=[\d:])\]$|%(?=2F|2E|5F|5D|25)")
_ESCAPED = re.compile("%(2F|2E|5F|5D|25)")
_FORMULA = re.compile(r"'*(?![-+]\d+(\.\d+)?$)[-+=@]")


def escape_key(key: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", key)


def unescape_key(name: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), name)


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
