"""AutoELM's engine. It takes arrays, and knows nothing of scikit-learn."""
