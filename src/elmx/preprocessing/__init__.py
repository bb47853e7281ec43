"""Turn raw tables, with text, dates and blanks, into matrices that any estimator takes."""

from elmx.preprocessing._table_encoder import TableEncoder

__all__ = ["TableEncoder"]
