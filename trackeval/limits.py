"""The largest inputs accepted. Each is well above real use; past it, the refusal is quick."""

from trackeval.errors import InputError

STATE_SIZE = 32
MEASUREMENT_SIZE = 32
MODES = 32
HYPOTHESES = 4096
STEPS = 10_000_000
RUNS = 1_000_000_000
FILE_BYTES = 16 * 2**30
DESCRIPTION_BYTES = 16 * 2**20  # a scenario or filter file


def refuse_above(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is above the limit of {limit:,}.")
