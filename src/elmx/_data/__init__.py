"""Rows as the solvers see them: their source, their scaling and their splits."""
