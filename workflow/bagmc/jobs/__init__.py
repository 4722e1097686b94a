"""One module for each rule of the workflow: files in, one output out."""
