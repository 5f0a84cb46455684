"""Distributions that SciPy lacks, or cannot evaluate when columns have very unequal units."""
