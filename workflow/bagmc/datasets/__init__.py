"""The catalogue, downloads, the table that is read from them, and its splits."""
