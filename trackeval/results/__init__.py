"""The saved result, paired comparison and the regression gate."""
