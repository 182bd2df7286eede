"""Scoring estimates that were made elsewhere."""
