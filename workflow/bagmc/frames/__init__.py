"""`TableEncoder`: what a study does to a file, done to a DataFrame."""
