"""AutoELM. Only `estimator` knows of scikit-learn; the other modules take arrays."""
