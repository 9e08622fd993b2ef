"""Slabs, paired datasets and their spectra."""
