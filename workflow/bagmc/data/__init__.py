"""From a file or a download to a typed table and its splits."""
