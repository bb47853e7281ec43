"""AutoELM's scikit-learn classes: from the user's tables to the engine, and back."""
