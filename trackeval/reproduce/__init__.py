"""Published examples and stored results, run again."""
