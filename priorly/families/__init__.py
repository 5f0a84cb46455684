"""Conjugate families: the mathematics, on checked arrays."""
