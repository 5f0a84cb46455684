"""PyMC models, the sampler, and the comparison of its draws with exact answers."""
