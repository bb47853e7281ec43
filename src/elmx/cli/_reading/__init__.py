"""From a file of any kind to typed columns."""
