"""Integer keys for sparse nodes: making them from words, and numbering them."""

import numpy as np

cimport cython
from cpython.unicode cimport (
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
    PyUnicode_KIND,
    PyUnicode_READ,
)
from libc.stdint cimport int64_t, uint64_t

# What a character is, in the table that `word_keys` takes. Any other entry is a letter's code.
cdef enum:
    GAP = 0
    WHOLE_WORD = 1

cdef uint64_t MIXER = 0x9E3779B97F4A7C15


@cython.final
cdef class KeyTable:
    """Numbers non-negative keys in the order in which they are added, by open addressing."""

    cdef int64_t[::1] stored
    cdef int[::1] slots
    cdef int shift, count

    def __init__(self):
        self.stored, self.count = np.empty(0, np.int64), 0
        self.resize(10)

    cdef void resize(self, int bits) except *:
        cdef int i
        self.stored = np.append(self.keys(), np.empty((1 << bits - 1) - self.count, np.int64))
        self.slots, self.shift = np.full(1 << bits, -1, np.int32), 64 - bits
        with nogil:
            for i in range(self.count):
                self.slots[self.slot(self.stored[i])] = i

    cdef inline Py_ssize_t slot(self, int64_t key) noexcept nogil:
        cdef Py_ssize_t at = <uint64_t>key * MIXER >> self.shift
        while self.slots[at] >= 0 and self.stored[self.slots[at]] != key:
            at = (at + 1) & (self.slots.shape[0] - 1)
        return at

    def keys(self):
        return np.asarray(self.stored)[:self.count]

    def add(self, const int64_t[::1] keys not None):
        """The number of each key, new ones included. A negative key gets −1."""
        result = np.full(keys.shape[0], -1, np.int32)
        cdef int[::1] numbers = result
        cdef Py_ssize_t at, i = 0
        while i < keys.shape[0]:
            if self.count == self.stored.shape[0]:
                self.resize(66 - self.shift)
            with nogil:
                while i < keys.shape[0] and self.count < self.stored.shape[0]:
                    if keys[i] >= 0:
                        at = self.slot(keys[i])
                        if self.slots[at] < 0:
                            self.slots[at], self.stored[self.count] = self.count, keys[i]
                            self.count += 1
                        numbers[i] = self.slots[at]
                    i += 1
        return result

    def find(self, const int64_t[::1] keys not None):
        """The number of each key, and −1 for one that was never added."""
        result = np.empty(keys.shape[0], np.int32)
        cdef int[::1] numbers = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(keys.shape[0]):
                numbers[i] = self.slots[self.slot(keys[i])]
        return result

    def sums(self, const int64_t[:, ::1] keys not None, const double[:, ::1] coef not None):
        """For keys of shape (terms, rows), the sums over the terms of ``coef[1 + find(keys)]``.

        Returns an array of shape (columns of coef, rows).
        """
        if coef.shape[0] != self.count + 1:
            raise ValueError("The weights do not match the keys.")
        result = np.zeros((keys.shape[1], coef.shape[1]))
        cdef double[:, ::1] totals = result
        cdef Py_ssize_t term, r, j, number
        with nogil:
            for term in range(keys.shape[0]):
                for r in range(keys.shape[1]):
                    number = 1 + self.slots[self.slot(keys[term, r])]
                    for j in range(coef.shape[1]):
                        totals[r, j] += coef[number, j]
        return result.T


def word_keys(list texts not None, const unsigned int[::1] characters not None):
    """Hashes of the words in each text, and of each pair of neighbours.

    `characters` says what each code point is. One past its end is a word by itself. Returns
    where each text's keys start, and the keys, which are odd for pairs.
    """
    cdef Py_ssize_t i, t, length, count = 0
    cdef unsigned int code, character, kind
    cdef uint64_t word, before
    cdef const void *data
    cdef str text
    cdef int64_t[::1] starts = np.zeros(len(texts) + 1, np.int64)
    cdef int64_t[::1] keys = np.empty(1024, np.int64)
    for t in range(len(texts)):
        text = <str?>texts[t]
        if text is None:
            raise TypeError("A text is None.")
        length, kind, data = PyUnicode_GET_LENGTH(text), PyUnicode_KIND(text), PyUnicode_DATA(text)
        if count + 2 * length > keys.shape[0]:
            keys = np.append(keys[:count], np.empty(count + 2 * length, np.int64))
        word = before = 0
        i = 0
        while i < length:
            while i < length:
                code = PyUnicode_READ(kind, data, i)
                character = characters[code] if code < characters.shape[0] else WHOLE_WORD
                if character == WHOLE_WORD and word:
                    break
                i += 1
                if character != GAP:
                    word = mix(word, code if character == WHOLE_WORD else character)
                if character <= WHOLE_WORD:
                    break
            if word:
                keys[count] = word >> 33 << 1
                count += 1
                if before:
                    keys[count] = mix(before * 3, word) >> 33 << 1 | 1
                    count += 1
                before, word = word, 0
        starts[t + 1] = count
    return np.asarray(starts), np.asarray(keys)[:count]


cdef inline uint64_t mix(uint64_t state, uint64_t value) noexcept nogil:
    return ((state ^ state >> 29) + value) * MIXER | 1


def distinct_entries(const int64_t[::1] starts not None, const int[::1] nodes not None,
                     Py_ssize_t n_nodes):
    """Each row's nodes without repeats and without −1, and where each row then starts."""
    cdef Py_ssize_t r, k, count = 0, n = starts.shape[0] - 1
    edges = np.asarray(starts)
    if not (n >= 0 and edges[0] == 0 and edges[n] == nodes.shape[0] < 2**31
            and (edges[1:] >= edges[:n]).all() and np.asarray(nodes).max(initial=-1) < n_nodes):
        raise ValueError("The starts or the count do not match the nodes.")
    cdef int[::1] new_starts = np.zeros(n + 1, np.int32), kept = np.empty(nodes.shape[0], np.int32)
    cdef int[::1] last_row = np.zeros(n_nodes, np.int32)
    with nogil:
        for r in range(n):
            for k in range(starts[r], starts[r + 1]):
                if nodes[k] >= 0 and last_row[nodes[k]] <= r:
                    last_row[nodes[k]], kept[count] = r + 1, nodes[k]
                    count += 1
            new_starts[r + 1] = count
    return np.asarray(new_starts), np.asarray(kept)[:count]
