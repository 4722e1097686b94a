"""Moved to bagmc.report.figures.gallery."""

from bagmc.report.figures.gallery import Gallery as Gallery
