"""What a reviewer asks of a fitted model: its scores, its terms, and whether new rows suit it."""
