"""The Monte Carlo matrix: its exact results, and what it says of new members."""
