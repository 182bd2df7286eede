"""Mutual information on a grid, and the information rate."""
