"""Encoders of text, each a module with a function `embed`."""
