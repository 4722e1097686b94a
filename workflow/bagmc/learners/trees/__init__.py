"""An exact CART builder that prepares a table once for all the trees grown on it."""
