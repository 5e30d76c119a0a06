"""Fitting a model's fields to measurements."""
