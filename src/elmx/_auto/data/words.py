"""Text as words and pairs of neighbouring words, in any script. Only their hashes are kept."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from elmx._kernels.auto.keys import word_keys
from elmx._typing import Indices

_GAP, _WHOLE_WORD = 0, 1
# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, kana, and Chinese characters.
# Each character counts as a word, so that the pairs catch most of the real ones.
_UNSPACED = ((0xE00, 0xF00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
# Between words, or between the tags of a list.
_SEPARATOR = re.compile(r"[\s,;|/+&>#]")


@dataclass(frozen=True)
class Words:
    """Row r holds text ``t = rows[r]``, whose keys are ``keys[starts[t]:starts[t + 1]]``."""

    starts: NDArray[np.int64]
    keys: NDArray[np.int64]
    rows: Indices

    def __getitem__(self, rows: slice | Indices) -> Words:
        return Words(self.starts, self.keys, self.rows[rows])

    def followed_by(self, other: Words) -> Words:
        starts = np.append(self.starts, other.starts[1:] + len(self.keys))
        return Words(
            starts,
            np.append(self.keys, other.keys),
            np.append(self.rows, other.rows + len(self.starts) - 1),
        )

    def compacted(self) -> Words:
        """The same rows, without the texts that none of them holds."""
        texts, rows = np.unique(self.rows, return_inverse=True)
        lengths = self.starts[texts + 1] - self.starts[texts]
        starts = np.append(0, lengths.cumsum())
        taken = np.arange(starts[-1]) + np.repeat(self.starts[texts] - starts[:-1], lengths)
        return Words(starts, self.keys[taken], rows)

    def lengths(self) -> NDArray[np.int64]:
        return self.starts[self.rows + 1] - self.starts[self.rows]


def _meaning(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] in "LNM":
        return ord(character.casefold()[0])
    return _WHOLE_WORD if category in ("So", "Sc") or character in "!?" else _GAP


@cache
def _characters(count: int) -> NDArray[np.uint32]:
    table = np.array([_meaning(chr(code)) for code in range(count)], np.uint32)
    for start, stop in _UNSPACED:
        table[start:stop] = np.minimum(table[start:stop], _WHOLE_WORD)
    return table


def read_words(texts: list[str], rows: Indices, folds_case: bool = True) -> Words:
    """`texts` are the distinct cells, and `rows` each row's index among them."""
    if all(map(str.isascii, texts)):
        return Words(*word_keys(texts, _characters(128)), rows)
    # One letter can be typed in several ways.
    normal = [unicodedata.normalize("NFKC", text) for text in texts]
    if folds_case:
        # Folding turns ß into ss. It splits some accents off, and gives Turkish İ a second dot.
        folded = (text.casefold().replace("i\u0307", "i") for text in normal)
        normal = [unicodedata.normalize("NFKC", text) for text in folded]
    return Words(*word_keys(normal, _characters(1 << 16)), rows)


def is_free_text(texts: list[str]) -> bool:
    """Whether these distinct cells are many, and phrases or lists of tags whose words recur."""
    if len(texts) < 20:
        return False
    sample = texts[:: len(texts) // 1000 + 1]
    keys = read_words(sample, np.empty(0, np.intp)).keys
    counts = np.unique(keys[keys % 2 == 0], return_counts=True)[1]
    # A word in nearly every cell, like "shop" in "shop 17", says nothing.
    recurring = counts[(counts > 1) & (counts != len(sample))]
    phrases = sum(bool(_SEPARATOR.search(text)) or not text.isascii() for text in sample)
    return bool(phrases > 0.3 * len(sample) and recurring.sum() >= 0.5 * len(sample))
