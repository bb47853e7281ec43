"""Members whose nodes are functions of the distance to a centre."""
