"""The Kalman filter, IMM, GPB1, GPB2, pruned MHT and RBPF: one recursion, with a reduction for each. And smoothers."""

import re
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from trackeval import limits
from trackeval.data import Array, Scans
from trackeval.errors import InputError
from trackeval.kernels.reductions import Reduction
from trackeval.models.document import AnyCase, FieldError
from trackeval.models.model import Model
from trackeval.models.scenario import Scenario
from trackeval.trackers.association.rules import WIDEST_GATE, Association
from trackeval.trackers.builtin import BuiltIn, Resampled
from trackeval.trackers.crosscheck import cross_check
from trackeval.trackers.families.gaussian import SPREAD, GaussianFilter, gate_written
from trackeval.trackers.protocol import RULES, Agreement, Design, Tracker
from trackeval.trackers.smoother import Smoother
from trackeval.trackers.start import check_start

_CHEAP_HYPOTHESES = 16


class MultipleModel(GaussianFilter):
    parameters: ClassVar[tuple[str, ...]] = (*SPREAD, "lag", "gate")

    fusion: Annotated[Literal["centralised", "track-to-track"], AnyCase] = "centralised"
    """How it uses the N observations of the sweep for β: `centralised` or `track-to-track`."""
    lag: int | None = Field(default=None, ge=1)
    """Makes it a fixed-lag smoother, which uses this many later measurements. Not for `mht` or `rbpf`."""
    association: Annotated[Literal["nn", "pda"], AnyCase] | None = None
    """`nn` or `pda`, for one target in clutter. Only for `kf`, `imm`, `gpb1` and `gpb2`."""
    parametric: bool = True
    """With `false`, PDA estimates the density of clutter from the count in its gate."""

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.gate and not self.association:
            raise FieldError("gate", "applies only with `association`")
        if not self.parametric and (self.association != "pda" or self.gate == 1):
            raise FieldError("parametric", "only PDA with a gate below 1 can estimate the density of clutter")
        if self.association and (self.looks_ahead or self.reduction.keeps_histories or self.fusion != "centralised"):
            raise FieldError("association", "is for kf, imm, gpb1 and gpb2, with no smoothing or track-to-track fusion")
        if self.lag and self.reduction.keeps_histories:
            raise FieldError("lag", f"{self.family} has no smoother")
        if not self.compiled and (self.looks_ahead or self.reduction == Reduction.RESAMPLE):
            raise FieldError("backend", "the smoothers and rbpf are only compiled")
        return self

    @property
    def cheap(self) -> bool:
        return self.compiled and self.design().hypotheses <= _CHEAP_HYPOTHESES and not self.lag

    @property
    def looks_ahead(self) -> bool:
        return bool(self.lag) or str(self.family).lower().endswith("-smoother")

    def setting(self, path: str, value: float) -> dict[str, Any]:
        unused = (path == "gate" and not self.association) or (path == "lag" and not self.looks_ahead)
        return {} if unused else super().setting(path, value)

    def settings(self, model: Model) -> list[str]:
        said = ["track-to-track fusion, without feedback"] * (self.fusion != "centralised")
        if self.association:
            pda = "parametric" if self.parametric else "non-parametric"
            pda += r" probabilistic data association (PDA) \cite{barshalom1975}"
            said += [pda if self.association == "pda" else "nearest-neighbour association"]
            said += [gate_written(self.associating(model).gate)]
        if self.looks_ahead:
            span = f"at a fixed lag of ${self.lag}$" if self.lag else "over the whole run"
            said.append(rf"a backward smoothing pass \cite{{rauch1965{',barber2006' * (len(model.modes) > 1)}}} {span}")
        return said

    def check_suits(self, scenario: Scenario, source: object) -> None:
        if scenario.targets or not self.association:
            super().check_suits(scenario, source)

    def associating(self, model: Model) -> Association:
        gate = self.gate_for(model)
        # PDA weighs a far detection for what it is, so a gate only saves time. The non-parametric one needs a volume.
        if self.association == "pda" and not self.gate and (gate < 1 or not self.parametric):
            gate = WIDEST_GATE
        return Association(str(self.association), gate, self.parametric)

    def tracker(self, model: Model, source: object) -> Tracker:
        if self.association:
            return super().tracker(model, source)
        if self.fusion == "track-to-track" and not (model.linear and len(model.modes) == 1):
            raise InputError(f"{source}: fusion: track-to-track fusion needs one linear mode.")
        self.check_spread(model, source)
        check_start(model, source)
        if self.looks_ahead:
            return Smoother(self.design(), lag=self.lag)
        return (Resampled if self.reduction == Reduction.RESAMPLE else BuiltIn)(self.design(), self.backend)

    def told(self, observations: int) -> int:
        """The mean of N like Kalman filters, one on each sensor, is one of them fed the mean measurement."""
        return observations if self.fusion == "centralised" else 1

    def cross_check(self, model: Model, measurements: Array | Scans, library: str) -> Agreement | None:
        if self.association or isinstance(measurements, Scans):
            return super().cross_check(model, measurements, library)
        on_libraries = self.compiled and not self.looks_ahead and self.reduction != Reduction.RESAMPLE
        return cross_check(self.design(), model, measurements, library) if on_libraries else None


class Kalman(MultipleModel, kind="kf"):
    title: ClassVar[str] = r"the Kalman filter \cite{kalman1960}"
    usage: ClassVar[dict[str, str]] = {
        "kf, ekf, ukf, ckf": "A single filter. Where there are several modes, name one: kf-MODE.",
        "nn, pda, NAME-pda": "One target in clutter, with that update in kf, imm, gpb1 or gpb2: imm-pda, imm-nn.",
    }

    @classmethod
    def named(cls, name: str) -> dict[str, Any] | None:
        head, _, mode = name.partition("-")
        if (head := head.lower()) not in ("kf", *RULES):
            return None
        return {"rule": "ekf" if head == "kf" else head, "only": [mode] if mode else []}

    def tracker(self, model: Model, source: object) -> Tracker:
        if len(model.modes) > 1:
            suffix = f"-{self.association}" if self.association else ""
            choices = ", ".join(
                [*(f"kf-{name}{suffix}" for name in model.modes), *[f"or use imm{suffix}"] * bool(suffix)]
            )
            raise InputError(f"{source}: a single filter needs one mode. Name it ({choices}), or set `only`.")
        return super().tracker(model, source)


class IMM(MultipleModel, kind="imm"):
    title: ClassVar[str] = r"the interacting multiple model (IMM) filter \cite{blom1988}"


class GPB1(MultipleModel, kind="gpb1"):
    title: ClassVar[str] = r"the first-order generalised pseudo-Bayesian filter (GPB1) \cite{barshalom2001}"
    reduction: ClassVar[Reduction] = Reduction.MERGE_ALL


class GPB2(MultipleModel, kind="gpb2"):
    title: ClassVar[str] = r"the second-order generalised pseudo-Bayesian filter (GPB2) \cite{barshalom2001}"
    reduction: ClassVar[Reduction] = Reduction.MERGE_BY_MODE


class MHT(MultipleModel, kind="mht"):
    title: ClassVar[str] = r"a multiple hypothesis filter that keeps the likeliest mode histories \cite{chen2009}"
    reduction: ClassVar[Reduction] = Reduction.PRUNE
    parameters: ClassVar[tuple[str, ...]] = (*SPREAD, "hypotheses")
    usage: ClassVar[dict[str, str]] = {"mhtK": "MHT with any number K of histories, such as mht64."}

    hypotheses: int = Field(default=16, ge=1, le=limits.HYPOTHESES)
    """The number K of mode histories."""

    @classmethod
    def named(cls, name: str) -> dict[str, Any] | None:
        found = re.fullmatch("([a-z]+)([0-9]{1,12})", name.lower())
        return {"hypotheses": int(found[2])} if found and cls.kinds.get(found[1]) is cls else None

    def design(self) -> Design:
        return replace(super().design(), hypotheses=self.hypotheses)

    def settings(self, model: Model) -> list[str]:
        return [f"$K = {self.hypotheses}$ histories"]


class RBPF(MHT, kind="rbpf"):
    title: ClassVar[str] = r"a Rao-Blackwellised particle filter over mode histories \cite{fearnhead2003}"
    reduction: ClassVar[Reduction] = Reduction.RESAMPLE
    usage: ClassVar[dict[str, str]] = {"rbpfK": "Rao-Blackwellised particle filter over K histories, such as rbpf256."}


class KalmanSmoother(Kalman, kind="kf-smoother"):
    usage: ClassVar[dict[str, str]] = {
        "NAME-smoother": "Fixed-interval smoother after kf, ukf, imm, gpb2 and the like."
    }


class IMMSmoother(IMM, kind="imm-smoother"):
    pass


class GPB1Smoother(GPB1, kind="gpb1-smoother"):
    pass


class GPB2Smoother(GPB2, kind="gpb2-smoother"):
    pass
