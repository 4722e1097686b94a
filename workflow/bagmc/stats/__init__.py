"""Intervals, tests and comparisons. Numbers only: the words are in `report`."""
