"""Hotelling's T², for tall tables, wide ones, and principal components."""
