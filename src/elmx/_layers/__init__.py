"""Random hidden layers: drawing, scoring and stacking them, and predicting with them."""
