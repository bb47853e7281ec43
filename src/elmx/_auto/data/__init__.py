"""The table as the engine takes it, and how its rows are split."""
