"""Python's garbage collector in the processes that are ours: the command line and its workers.

The libraries hold some 300,000 objects that live to the end, and it need not go through them again and again.
"""

import atexit
import gc


def relax() -> None:
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)  # or leaving takes half a second


def collect_on_leaving() -> None:
    """For a process that runs the user's code: a file left open may be flushed only by the last collection."""
    atexit.unregister(gc.freeze)
