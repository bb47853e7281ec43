"""Compiled loops. Each takes arrays and releases the GIL."""
