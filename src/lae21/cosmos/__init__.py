"""Cosmology, and the embedded boxes of matter and halos."""
