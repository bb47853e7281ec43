"""Output weights from sums over rows, in float64."""
