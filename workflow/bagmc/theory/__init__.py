"""The Monte Carlo matrix: its exact results, and what it says of new members.

matrix.py       MonteCarloMatrix, as users call it. `inputs` and `label_checks` check their
                votes and labels, and `plot` draws it.
votes.py        its base class, which jobs use, with `ballots`, `decisions` and `sizes`
artificial.py   matrices built to a given Φ₁ and X_u
draws/          what ensembles drawn from the matrix do (docs/theory.md)
forecasts/      what ensembles of new members would do (docs/forecast.md)
models/         from a user's fitted model to a matrix (docs/python.md)
"""
