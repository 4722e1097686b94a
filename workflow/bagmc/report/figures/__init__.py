"""The figures: one module per topic, each listed in catalogue.py."""
