"""The user's own tracker: a Python object, a Stone Soup YAML file or an external program."""

from trackeval.trackers.own.references import reference
from trackeval.trackers.own.tracker import own_tracker

__all__ = ["own_tracker", "reference"]
