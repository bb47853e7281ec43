"""AutoELM's kernels. They work on float32 "lines": one row of an array per input or node."""
