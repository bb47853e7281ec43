"""AutoELM's kernels. Their arrays are float32, of shape (inputs or nodes, rows)."""
