"""Shapley values of a fitted model."""
