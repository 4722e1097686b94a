"""What ensembles drawn from the matrix do: exact results, and estimates where no formula serves."""
