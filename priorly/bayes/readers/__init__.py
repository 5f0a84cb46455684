"""Turn what ``update_posterior`` is given into checked rows. One reader for each kind of row."""
