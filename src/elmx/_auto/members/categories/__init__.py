"""Category nodes: a category or a pair of them, alone or times another node."""
