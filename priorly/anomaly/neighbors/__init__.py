"""Detectors that score a row by its nearest training rows."""
