"""A study's tables: building, storing, loading and comparing them."""
