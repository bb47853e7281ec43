"""Rows from JSON Lines. Arrow's reader would refuse a word among numbers, and drop time zones."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from elmx.cli._messages import UserError
from elmx.cli._reading.rows import Source, object_batches
from elmx.cli._reading.text import text_blocks


def open_json_lines(name: str, stream: Any, encoding: str | None) -> Source:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        stream.seek(0)
        blocks = text_blocks(name, stream, encoding)
        lines = (line.decode() for block in blocks for line in block.splitlines())
        return ((n, _record(name, n, line)) for n, line in enumerate(lines, 1) if line.strip())

    def read(positions: list[int]) -> Iterator[pd.DataFrame]:
        rows = ((n, [_cell(record.get(key)) for key in keys]) for n, record in records())
        return object_batches(rows, len(keys))

    # A key may first appear in any line.
    keys = list(dict.fromkeys(key for _, record in records() for key in record))
    return Source(name, keys, read, "records")


def _record(name: str, number: int, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
        if not isinstance(record, dict):
            reason = "it is no object"
        elif number == 1 and len(record) > 1 and set(map(type, record.values())) == {dict}:
            # As pandas writes one, unless it is asked for lines.
            reason = "it holds a whole table"
        else:
            return record
    except (ValueError, RecursionError) as error:
        reason = str(error).partition(":")[0]
    raise UserError(f"{name}, line {number}: {reason}; JSON is read as JSON Lines, a row a line")


def _cell(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value
