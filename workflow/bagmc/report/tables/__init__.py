"""The tables of the report, each written once for both the page and LaTeX."""
