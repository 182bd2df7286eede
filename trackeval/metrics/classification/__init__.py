"""Measures for classifiers, and for trackers as classifiers of the mode."""
