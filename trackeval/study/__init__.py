"""Running blocks of runs through trackers and measures."""
