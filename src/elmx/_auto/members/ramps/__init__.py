"""Members whose nodes are products of ramps."""
