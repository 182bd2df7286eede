"""The user's own trackers: Python objects and external programs."""
