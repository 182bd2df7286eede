"""What the filters that are built on the Kalman step share: the Gaussian approximation, the back end and the gate."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trackeval import notation
from trackeval.data import Array, Scans
from trackeval.errors import InputError
from trackeval.kernels.reductions import Reduction
from trackeval.models.document import AnyCase, FieldError, Positive
from trackeval.models.model import Model
from trackeval.trackers.association.crosscheck import cross_check
from trackeval.trackers.association.rules import Association, likely_gate
from trackeval.trackers.association.tracker import InClutter
from trackeval.trackers.protocol import Agreement, Design, Tracker
from trackeval.trackers.spec import FilterSpec

SPREAD = ("alpha", "beta", "kappa")
_APPROXIMATIONS = {
    "ekf": r"first-order linearisation (EKF) \cite{barshalom2001}",
    "ukf": r"the unscented transform (UKF) \cite{wan2000}",
    "ckf": r"the cubature rule (CKF) \cite{arasaratnam2009}",
}


def gate_written(gate: float) -> str:
    return f"a gate of probability $P_G = {notation.number(gate)}$" if gate < 1 else "no gate"


class GaussianFilter(FilterSpec):
    reduction: ClassVar[Reduction] = Reduction.MIX
    parameters: ClassVar[tuple[str, ...]] = SPREAD
    usual_gate: ClassVar[float] = 0.999

    rule: Annotated[Literal["ekf", "ukf", "ckf"], AnyCase] = "ekf"
    """The Gaussian approximation for nonlinear models: `ekf`, `ukf` or `ckf`."""
    alpha: Positive = 1.0
    """The spread of the UKF's sigma points."""
    beta: float = 2.0
    """The UKF's extra weight on the centre point, in the covariance."""
    kappa: float = 0.0
    """The UKF's secondary scaling."""
    backend: Annotated[Literal["compiled", "filterpy", "stonesoup"], AnyCase] = "compiled"
    """`compiled`, `filterpy` or `stonesoup`."""
    gate: float | None = Field(default=None, gt=0, le=1)
    """In clutter, the probability that the gate holds the target's detection; 1 is no gate. By default 0.999, but
    0.9999 for `pmbm` and `tomht`, 0.99999 for `gmphd`, 0.9999999 for `pda`, and 1 for one target with no clutter.
    Where clutter or misses are rare, the default is wider, up to that of `pda`."""

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        if self.rule != "ukf" and (stray := sorted(self.model_fields_set & set(SPREAD))):
            raise FieldError(stray[0], "applies only to the rule 'ukf'")
        return self

    @property
    def compiled(self) -> bool:
        return self.backend == "compiled"

    def setting(self, path: str, value: float) -> dict[str, Any]:
        return {} if path in SPREAD and self.rule != "ukf" else super().setting(path, value)

    def method(self, model: Model) -> str:
        settings = self.settings(model)
        if not model.linear:
            settings.insert(0, f"{_APPROXIMATIONS[self.rule]}{self._spread()}")
        library = {"filterpy": ", run on FilterPy", "stonesoup": ", run on Stone Soup"}.get(self.backend, "")
        return self.title + library + f", with {notation.listed(settings)}" * bool(settings)

    def settings(self, model: Model) -> list[str]:
        """For `method`, in LaTeX. Each follows "with"."""
        return []

    def _spread(self) -> str:
        values = ", ".join(f"$\\{key} = {notation.number(getattr(self, key))}$" for key in SPREAD)
        return f" ({values})" * (self.rule == "ukf")

    def design(self) -> Design:
        spread = (1.0, 0.0, 0.0) if self.rule == "ckf" else (self.alpha, self.beta, self.kappa)
        return Design(self.reduction, 1, self.rule, *spread)

    def check_spread(self, model: Model, source: object) -> None:
        if self.rule == "ukf" and len(model.state) + self.kappa <= 0:
            raise InputError(f"{source}: kappa: must be above -{len(model.state)}, minus the state's size.")

    def associating(self, model: Model) -> Association:
        raise NotImplementedError

    def gate_for(self, model: Model) -> float:
        """Where every detection is the target's, a gate could only turn it away."""
        doubtful = model.targets or any(each.density for each in model.detectors)
        return self.gate or (max(self.usual_gate, likely_gate(model)) if doubtful else 1.0)

    def tracker(self, model: Model, source: object) -> Tracker:
        self.check_spread(model, source)
        if model.initialise != "prior":
            raise InputError(f"{source}: prior.initialise: must be 'prior' for a filter that associates.")
        if not self.compiled and not (self.backend == "stonesoup" and self._on_stone_soup(model)):
            raise InputError(
                f"{source}: backend: in clutter, only pda, gnn, jpda and gmphd run on a library. That is Stone Soup, "
                "with one mode, the rule 'ekf' and no angle in the state."
            )
        return InClutter(self.design(), self.associating(model), self.backend)

    def _on_stone_soup(self, model: Model) -> bool:
        rules, extended = self.associating(model), model.linear or self.rule == "ekf"
        plain = len(model.modes) == 1 and extended and rules.parametric and not model.angles.any()
        return plain and rules.method in ("pda", "gnn", "jpda", "gmphd")

    def cross_check(self, model: Model, measurements: Array | Scans, library: str) -> Agreement | None:
        if not (self.compiled and library == "stonesoup" and self._on_stone_soup(model)):
            return None
        return cross_check(InClutter(self.design(), self.associating(model)), model, model.as_scans(measurements))
