"""Models that hold one posterior for each group of rows, and the pooling of those groups."""
