"""From the table's columns to the binned features that the members read."""
