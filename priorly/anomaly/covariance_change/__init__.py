"""A detector of growth in the covariance of windows of rows."""
