"""Measures: each reduces runs to totals that add up, and finishes totals into values."""
