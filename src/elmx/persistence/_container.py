"""The bytes of a model file: a fixed prefix, JSON, array data and a checksum."""

from __future__ import annotations

import hashlib
import json
import os
import struct
from typing import Any

from elmx._utils.files import write_atomically
from elmx._utils.validation import TooLargeError, require_memory

FORMAT_VERSION = 3
LARGEST_HEADER = 64 * 2**20

# The line endings and the high bit show a transfer that treated the file as text.
_MAGIC = b"\x89ELMX\r\n\x1a"
_PREFIX = struct.Struct("<8sQQQ")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class ModelFileError(ValueError):
    """A file that cannot be loaded as a model."""


def _checksum(*pieces: bytes | bytearray) -> bytes:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def write(path: str | os.PathLike[str], header: dict[str, Any], data: bytearray) -> None:
    try:
        text = json.dumps(header, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise ValueError(f"The metadata cannot be written as JSON: {error}") from error
    if len(text) > LARGEST_HEADER:
        raise ValueError(f"The model's names and metadata exceed {LARGEST_HEADER >> 20} MiB.")
    prefix = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(text), len(data))
    write_atomically(path, prefix, text, data, _checksum(prefix, text, data))


def _declared_sizes(path: object, prefix: bytes, actual: int) -> tuple[int, int]:
    if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
        raise ModelFileError(f"{path} is not an elmx model file.")
    if len(prefix) < _PREFIX.size:
        raise ModelFileError(f"{path} is truncated.")
    _, format_version, text_size, data_size = _PREFIX.unpack(prefix)
    if not 1 <= format_version <= FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {format_version}, and this elmx reads up to "
            f"{FORMAT_VERSION}. It is damaged, or needs a newer elmx."
        )
    if text_size > LARGEST_HEADER:
        raise ModelFileError(
            f"{path} declares a header above the limit of {LARGEST_HEADER >> 20} MiB."
        )
    declared = _PREFIX.size + text_size + data_size + _CHECKSUM_BYTES
    if declared != actual:
        raise ModelFileError(
            f"{path} is truncated or damaged: it has {actual:,} bytes and declares {declared:,}."
        )
    try:
        require_memory(data_size / 4, f"Loading {path}")
    except TooLargeError as error:
        raise ModelFileError(str(error)) from None
    return text_size, data_size


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], bytearray]:
    """The header, with the file's version added as "format", and the data."""
    with open(path, "rb") as file:
        prefix = file.read(_PREFIX.size)
        text_size, data_size = _declared_sizes(path, prefix, os.fstat(file.fileno()).st_size)
        text, data = file.read(text_size), bytearray(data_size)
        file.readinto(data)
        if file.read(_CHECKSUM_BYTES) != _checksum(prefix, text, data):
            raise ModelFileError(f"{path} is damaged: its checksum does not match.")
    try:
        header = json.loads(text)
    except (ValueError, RecursionError):
        header = None
    if not (isinstance(header, dict) and isinstance(header.get("metadata"), dict)):
        raise ModelFileError(f"{path} does not hold a valid model: its header is malformed.")
    return header | {"format": _PREFIX.unpack(prefix)[1]}, data
