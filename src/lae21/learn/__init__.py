"""Estimators that turn LAE maps into 21 cm maps, and their training."""
