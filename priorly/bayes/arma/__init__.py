"""The unit-Lindley ARMA model of a series of shares."""
