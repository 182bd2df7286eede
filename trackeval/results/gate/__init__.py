"""The regression gate: a stored baseline, and the verdict on a new result."""
