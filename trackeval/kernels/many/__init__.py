"""The trackers of many targets. The lanes are tracks, of one run or of several."""
