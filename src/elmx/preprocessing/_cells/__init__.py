"""The one set of rules for what a cell means, for frames, records and files alike.

They work on a column's distinct values, and need neither pandas nor Arrow. What is done about a
cell that breaks them is left to the caller: the command line can stop and ask for a flag.
"""
