cdef inline double probe(Py_ssize_t i) noexcept nogil:
    """Entry i of a fixed vector with no pattern that an eigenvector is likely to share."""
    cdef unsigned int hashed = <unsigned int>(i + 1) * 2654435761u
    hashed = (hashed ^ (hashed >> 15)) * 2246822519u
    return hashed / 4294967296.0 - 0.5
