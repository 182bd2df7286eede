"""What to score, and how."""

from typing import Any, Literal

from trackeval.data import Array
from trackeval.metrics import curves
from trackeval.metrics.information.grid import GridRequest
from trackeval.metrics.information.samples import sampled_steps
from trackeval.metrics.sets.settings import SetSettings
from trackeval.metrics.values import Data, Layout
from trackeval.metrics.window import Window


class Settings(Data):
    layout: Layout
    runs: int  # may be exceeded, by a study that runs until a precision is reached
    steps: int
    grid: GridRequest = GridRequest()
    window: str = "all"
    alpha: float = 1.0  # the weight of error in `error_to_information`
    parameters: dict[str, int] = {}  # each filter's free parameters, for AIC and BIC
    loss_distance: float | None = None  # of `track_loss`
    sets: SetSettings | None = None  # for many targets
    information: bool = True  # False leaves out `mi` and its kin
    for_tails: bool = False  # only the tails of the errors are wanted: no modes, and a rough floor for NCI
    optimum: Literal["truth", "model"] | None = None  # blocks carry it; "model" if the truth does not follow that

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.parsed_window()  # here, since pydantic would wrap a validator's InputError

    def parsed_window(self) -> Window:
        return Window.parse(self.window, self.layout, self.steps)

    def sampled_steps(self) -> Array:
        """The steps behind the information measures, as indices from 0."""
        steps = self.parsed_window().steps
        return steps.start + sampled_steps(len(steps))

    def notes(self, *on_the_window: str) -> list[str]:
        """What a reader must know of the window and of the curves."""
        said = [f"Measures are taken over the window '{self.window}'.", *on_the_window] * (self.window != "all")
        if (stride := curves.stride(self.steps)) > 1:
            said.append(f"Each point of a curve pools {stride:,} steps, and carries the number of the last.")
        return said
