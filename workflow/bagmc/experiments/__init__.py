"""The runs of bagging and AmpMC on a pool, and what the theory predicts of them."""
