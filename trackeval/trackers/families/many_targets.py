"""The trackers of many targets: GNN, JPDA, GM-PHD, PMBM and a track-oriented MHT."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from trackeval import limits, notation
from trackeval.errors import InputError
from trackeval.models.document import NonNegative
from trackeval.models.model import Model
from trackeval.models.scenario import Scenario
from trackeval.trackers.association.rules import Association, curved_births, faintest_start
from trackeval.trackers.families.gaussian import GaussianFilter, gate_written
from trackeval.trackers.protocol import RULES, Tracker

Chance = Annotated[float, Field(ge=0, lt=1)]
# A family's own keys are fields of `Association`, under the same name but for these.
_RENAMED = {"components": "most", "hypotheses": "most"}


class ManyTargetsSpec(GaussianFilter):
    """With several modes, each track, history or component is an IMM."""

    parameters: ClassVar[tuple[str, ...]] = (*GaussianFilter.parameters, "gate", "confirm", "delete")
    words: ClassVar[dict[str, str]] = {}  # for `settings`, by the field of `Association`
    one_mode: ClassVar[bool] = False
    faintest: ClassVar[float] = 1e-4  # the default of `delete` and `prune`, unless tracks start fainter

    confirm: Chance = 0.5
    """A track is reported while its probability of existence, or its weight, is above this."""
    delete: Chance | None = None
    """A track is dropped at this: by default 1e-4, or 1e-5 for `gmphd`. Where that is less, the default is a
    hundredth of the first existence of new tracks, or of the lowest rate of birth."""

    @classmethod
    def named(cls, name: str) -> dict[str, Any] | None:
        """The family, or FAMILY-MODE for one of the scenario's modes alone."""
        family = next(key for key, kind in cls.kinds.items() if kind is cls)
        head, mode = name[: len(family) + 1].lower(), name[len(family) + 1 :]
        if head == f"{family}-" and mode and mode.lower().rpartition("-")[2] not in RULES:
            return {"only": [mode]}
        return super().named(name)

    def check_suits(self, scenario: Scenario, source: object) -> None:
        if not scenario.targets:
            raise InputError(
                f"{source}: tracks many targets, but the scenario has no [targets]. For one in clutter, use imm-pda."
            )

    def associating(self, model: Model) -> Association:
        delete = min(self.faintest, faintest_start(model) / 100) if self.delete is None else self.delete
        method = str(self.family).removeprefix("imm-")
        own = {_RENAMED.get(key, key): value for key, value in self if key not in ManyTargetsSpec.model_fields}
        if own.get("prune", 0) is None:  # a new track's second detection has to outweigh its first being clutter
            own["prune"] = min(self.faintest, faintest_start(model))
        return Association(method, self.gate_for(model), confirm=self.confirm, delete=delete, **own)

    def settings(self, model: Model) -> list[str]:
        rules = self.associating(model)
        said = [r"an IMM \cite{blom1988} for each track"] * (len(model.modes) > 1) + [gate_written(rules.gate)]
        said += [self.words[key].format(notation.number(getattr(rules, key))) for key in self.words]
        confirm, delete = map(notation.number, (rules.confirm, rules.delete))
        weight = "weight" if rules.method == "gmphd" else "probability of existence"
        if rules.extract == "count":
            return [*said, f"pruning at a weight of ${delete}$", "as many tracks reported as the total weight says"]
        return [*said, f"tracks reported above a {weight} of ${confirm}$ and dropped at ${delete}$"]

    def notices(self, model: Model, values: Mapping[str, float]) -> list[str]:
        return [
            f"The sensor is far from linear over targets.births.{index}, so the EKF starts its tracks in the wrong "
            "place, or not at all. Add -ukf to the tracker's name, or split that birth into narrower ones."
            for index in (curved_births(model) if self.rule == "ekf" else ())
        ]

    def tracker(self, model: Model, source: object) -> Tracker:
        if self.one_mode and len(model.modes) > 1:
            choices = ", ".join(f"{self.family}-{name}" for name in model.modes)
            raise InputError(f"{source}: there are several modes. Use imm-{self.family}, or name one: {choices}.")
        return super().tracker(model, source)


class IMMGNN(ManyTargetsSpec, kind="imm-gnn"):
    title: ClassVar[str] = r"a global nearest neighbour (GNN) tracker \cite{blackman1999}"


class GNN(IMMGNN, kind="gnn"):
    one_mode: ClassVar[bool] = True
    usage: ClassVar[dict[str, str]] = {"gnn, imm-gnn": "Many targets: global nearest neighbour."}


class IMMJPDA(ManyTargetsSpec, kind="imm-jpda"):
    title: ClassVar[str] = r"a joint probabilistic data association (JPDA) tracker \cite{fortmann1983}"
    parameters: ClassVar[tuple[str, ...]] = (*ManyTargetsSpec.parameters, "exact")
    words: ClassVar[dict[str, str]] = {
        "exact": "exact association probabilities for clusters of up to ${}$ tracks or detections"
    }

    exact: int = Field(default=10, ge=1, le=limits.EXACT_CLUSTER)
    """A cluster with at most this many tracks, or this many detections, is exact; up to 14. Larger ones get loopy
    belief propagation."""


class JPDA(IMMJPDA, kind="jpda"):
    one_mode: ClassVar[bool] = True
    usage: ClassVar[dict[str, str]] = {"jpda, imm-jpda": "Many targets: joint probabilistic data association."}


class GMPHD(ManyTargetsSpec, kind="gmphd"):
    title: ClassVar[str] = r"the Gaussian-mixture probability hypothesis density (GM-PHD) filter \cite{vo2006}"
    parameters: ClassVar[tuple[str, ...]] = (*ManyTargetsSpec.parameters, "merge", "components")
    words: ClassVar[dict[str, str]] = {
        "merge": "merging within a squared Mahalanobis distance of ${}$",
        "most": "at most ${}$ components",
    }
    usage: ClassVar[dict[str, str]] = {"gmphd": "Many targets: the Gaussian-mixture PHD filter."}
    faintest: ClassVar[float] = 1e-5
    usual_gate: ClassVar[float] = 0.99999

    merge: NonNegative = 4.0
    """Components merge within this squared Mahalanobis distance."""
    extract: Literal["weight", "count"] = "weight"
    """`weight` reports each component above `confirm`. `count` reports as many as the total weight says, the heaviest
    first."""
    components: int = Field(default=10_000, ge=1, le=limits.OBJECTS)
    """The most components that are kept."""


class PMBM(ManyTargetsSpec, kind="pmbm"):
    title: ClassVar[str] = r"the Poisson multi-Bernoulli mixture (PMBM) filter \cite{garciafernandez2018}"
    parameters: ClassVar[tuple[str, ...]] = (*ManyTargetsSpec.parameters, "hypotheses", "prune", "depth")
    words: ClassVar[dict[str, str]] = {
        "most": "at most ${}$ hypotheses in each cluster of tracks",
        "prune": "pruning below ${}$ of the best hypothesis's weight",
        "depth": "merging of a track's histories that share their last ${}$ detections",
    }
    usage: ClassVar[dict[str, str]] = {"pmbm": "Many targets: the Poisson multi-Bernoulli mixture filter."}
    usual_gate: ClassVar[float] = 0.9999

    hypotheses: int = Field(default=100, ge=1, le=limits.HYPOTHESES)
    """The most hypotheses that are kept for each cluster of tracks."""
    prune: Chance | None = None
    """A hypothesis is dropped below this share of the best one's weight: by default the least of 1e-4, the first
    existence of new tracks, and the rates of birth."""
    depth: int = Field(default=5, ge=0, le=100)
    """`tomht` makes an association final after this many scans, where each sensor's scan counts. `pmbm` merges a
    track's histories once they share this many latest detections."""


class TOMHT(PMBM, kind="tomht"):
    title: ClassVar[str] = r"a track-oriented multiple hypothesis tracker (MHT) \cite{blackman2004}"
    usage: ClassVar[dict[str, str]] = {"tomht": "Many targets: a track-oriented MHT with N-scan pruning."}
    words: ClassVar[dict[str, str]] = PMBM.words | {"depth": "$N$-scan pruning at $N = {}$"}
