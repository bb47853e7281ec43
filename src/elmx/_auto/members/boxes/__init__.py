"""Nodes that are small random boxes, which correct the first ramps where neighbours err alike."""
