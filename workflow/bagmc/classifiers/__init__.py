"""The scikit-learn classifiers: random forests, bagged trees and AmpMC."""
