"""Scenarios, motion and sensor models, and simulation."""
