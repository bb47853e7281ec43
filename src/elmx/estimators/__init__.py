"""The estimators. Import them from `elmx`."""
