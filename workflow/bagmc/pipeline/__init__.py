"""What the workflow's rules need: their paths, their costs and their steps."""
