"""Encoding, scaling and feature selection, all fitted on training rows only."""
