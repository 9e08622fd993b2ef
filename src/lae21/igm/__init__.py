"""Ionizing sources, the state of the intergalactic gas and its 21 cm signal."""
