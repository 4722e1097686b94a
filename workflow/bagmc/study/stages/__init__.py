"""The tasks of each stage of the workflow, as in workflow/rules."""
