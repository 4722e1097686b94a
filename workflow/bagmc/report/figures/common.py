"""Moved to bagmc.report.figures.pools."""

from bagmc.report.figures.pools import in_long_series as in_long_series
