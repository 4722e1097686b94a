"""The Monte Carlo matrix: its exact results, and real runs of bagging and AmpMC on it."""
