"""A detector from the posterior predictive of any model."""
