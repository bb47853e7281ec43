"""A stream of bytes as blocks of whole lines in UTF-8, which is what Arrow reads."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import Any

import chardet

from elmx.cli._messages import UserError, note
from elmx.preprocessing._column_cells import MAX_CELL_CHARACTERS

_BLOCK_BYTES = 1 << 22
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def text_blocks(name: str, stream: Any, encoding: str | None) -> Iterator[bytes]:
    chunks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES), b"")
    unfinished = b""
    try:
        for text in _in_utf8(chunks, encoding) if encoding else _detected(name, chunks):
            text = unfinished + text.removeprefix(codecs.BOM_UTF8)
            # A last CR may be half of a line end.
            end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
            unfinished = text[end:]
            if len(unfinished.decode(errors="ignore")) > MAX_CELL_CHARACTERS:
                raise UserError(f"{name} has a line of over {MAX_CELL_CHARACTERS:,} characters")
            yield from filter(None, [text[:end]])
    except UnicodeError as error:
        raise UserError(f"{name} is misread ({error}); name its encoding with --encoding") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file: {error}") from None
    yield from filter(None, [unfinished])


def _in_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)()
    is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
    for chunk in chain(chunks, [b""]):
        text = decoder.decode(chunk, final=not chunk)
        yield chunk if is_utf8 else text.encode()


def _detected(name: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        # Plain ASCII says nothing of the encoding, and the first accent may come late.
        if chunk.isascii() and b"\0" not in chunk:
            yield chunk
            continue
        found = chardet.detect(
            chunk, max_bytes=len(chunk), include_encodings=_ENCODINGS, compat_names=False
        )
        if found["encoding"] is None:
            raise UserError(
                f"{name} is not UTF-8, UTF-16 or windows-1252 text, but {found['mime_type']}; give "
                "it the ending of its format, or name its encoding, such as --encoding shift_jis"
            )
        if found["encoding"] == "cp1252":
            note(f"warning: {name} is not UTF-8, and is read as windows-1252; see --encoding")
        yield from _in_utf8(chain([chunk], chunks), found["encoding"])
