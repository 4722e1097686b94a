"""From a study file to the plan of jobs that answers it."""
