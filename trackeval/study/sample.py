"""One run of a study, kept for drawing."""

from trackeval.data import Block, Estimates, components
from trackeval.results.record import SampleRun
from trackeval.study.definition import Study
from trackeval.study.references import measured_state

_DRAWN_STEPS = 2_000


def sample_run(study: Study, block: Block, estimates: dict[str, Estimates]) -> SampleRun:
    """The first run of the block, thinned if it is long."""
    shown, modes = slice(None, None, -(-len(block.times) // _DRAWN_STEPS)), study.settings.layout.modes
    sample = SampleRun(
        run=block.first_run,
        times=block.times[shown],
        truth=block.truth[0, shown],
        modes=None if block.modes is None else block.modes[0, shown],
        measured=measured_state(study, block)[0, shown],
    )
    for label, each in estimates.items():
        sample.means[label] = each.mean[0, shown]
        if each.mode_probabilities is not None and each.modes and set(each.modes) <= set(modes):
            sample.mode_probabilities[label] = components(each.mode_probabilities[0, shown], each.modes, modes)
        for name, values in each.extras.items():
            sample.extras.setdefault(name, {})[label] = values[0, shown]
    return sample
