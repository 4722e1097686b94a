"""Methods of feature selection, each a module with a function `select`."""
