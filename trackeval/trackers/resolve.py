"""From what a user types, or passes to `compare`, to filters that are ready to run."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import Any, NoReturn

import trackeval.trackers.families  # noqa: F401
from trackeval.data import Array, Scans
from trackeval.errors import InputError, suggest
from trackeval.models.document import overlaid, read_toml
from trackeval.models.model import Model
from trackeval.models.scenario import Scenario
from trackeval.presets import FILTERS, presets_in
from trackeval.trackers.association.rules import ONE_TARGET
from trackeval.trackers.builtin import Recursive
from trackeval.trackers.own import own_tracker, reference
from trackeval.trackers.protocol import BACKENDS, RULES, Tracker
from trackeval.trackers.spec import FilterSpec

# A name or reference as on the command line, a filter file or its keys, or the user's own Python object.
FilterLike = Any
Filters = Mapping[str, FilterLike] | Iterable[FilterLike] | str | None


@dataclass(frozen=True)
class Filter:
    label: str
    spec: FilterSpec
    tracker: Tracker
    model: Model  # what it assumes
    zeros: tuple[str, ...]  # the components that its modes lack, and so take to be zero
    target: object = None  # the user's own Python object, if it was given as one

    def changed(self, scenario: Scenario, keys: dict[str, Any]) -> "Filter":
        """On `scenario`, with these keys of its filter file laid over the others."""
        source = f"filter '{self.label}'"
        spec = FilterSpec.checked(overlaid(self.spec.document(), keys), source)
        return _built(scenario, spec, self.label, source, self.target)

    @property
    def compiled(self) -> bool:
        return self.spec.compiled

    @property
    def free_parameters(self) -> int:
        """The k of AIC and BIC: by default the free transitions, and a noise level for each mode and sensor."""
        modes, sensors = len(self.model.modes), int(self.model.sensors[0].source.max()) + 1
        return modes * modes + sensors if self.spec.free_parameters is None else self.spec.free_parameters

    def with_diagnostics(self, wanted: bool) -> "Filter":
        """A built-in filter is faster without its likelihood and innovations."""
        return self._giving(diagnostics=wanted)

    def only_at(self, steps: Array) -> "Filter":
        """Faster still, where just the estimates with these indices will be read."""
        return self._giving(diagnostics=False, only=tuple(self.model.clock.k[steps].tolist()))

    def _giving(self, **what: Any) -> "Filter":
        return replace(self, tracker=replace(self.tracker, **what)) if isinstance(self.tracker, Recursive) else self

    def seeded(self, seed: int) -> "Filter":
        """A tracker's random numbers depend on this and on the number of the run."""
        tracker: Any = self.tracker
        return replace(self, tracker=replace(tracker, seed=seed)) if hasattr(tracker, "seed") else self

    def track(self, measurements: Array | Scans, first_run: int, observations: int = 1) -> Any:
        """Each measurement is the mean of `observations`."""
        return self.tracker.track(self.model.averaged(self.spec.told(observations)), measurements, first_run)


def resolve_all(scenario: Scenario, filters: Filters) -> list[Filter]:
    if isinstance(filters, Mapping):
        resolved = [resolve(scenario, each, str(label)) for label, each in filters.items()]
    else:
        several = (
            scenario.usual_filters if filters is None else filters if isinstance(filters, list | tuple) else [filters]
        )
        resolved = [resolve(scenario, each) for each in several]
    labels = [each.label for each in resolved]
    if not labels:
        raise InputError("filters: name at least one.")
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(f"filters: two are called '{label}'. Rename one by putting LABEL= in front.")
    return resolved


def resolve(scenario: Scenario, given: FilterLike, label: str = "") -> Filter:
    if isinstance(given, Filter):
        return replace(given, label=label or given.label)
    target = None
    if given is None:
        given = "imm-jpda" if scenario.targets else "imm-pda" if scenario.has_scans else "imm"
    if isinstance(given, str | PathLike):
        typed_label, source = _split_label(fspath(given))
        spec, name = _named(scenario, source)
        label = label or typed_label or spec.label or name
    elif isinstance(given, dict | FilterSpec):
        source = f"filter '{label}'" if label else "filter"
        spec = FilterSpec.checked(given, source)
        label = label or spec.label or spec.family or "own"
    else:
        target, source = given, reference(given)
        spec = FilterSpec(python=source)
        label = label or getattr(given, "__name__", type(given).__name__)
    return _built(scenario, spec, label, source, target)


def _built(scenario: Scenario, spec: FilterSpec, label: str, source: str, target: object) -> Filter:
    if spec.family:
        spec.check_suits(scenario, source)
    spec = spec.with_formulas(scenario, source)
    model = spec.model(scenario, source)
    zeros = tuple(name for name in spec.state or scenario.state if name not in model.state)
    if spec.family:
        return Filter(label, spec, spec.tracker(model, source), model, zeros)
    return Filter(label, spec, own_tracker(spec, target), model, zeros, target)


def _split_label(text: str) -> tuple[str, str]:
    """Labels and paths may both hold an '=': the longest ending that names a file is the filter."""
    cuts = [0, *(found.end() for found in re.finditer("=", text))]
    cut = next((cut for cut in cuts if isfile(re.sub(r"[:@][\w.]+$", "", text[cut:]))), cuts[-1])  # noqa: PTH113
    return text[: max(cut - 1, 0)].strip(), text[cut:].strip()


def _named(scenario: Scenario, text: str) -> tuple[FilterSpec, str]:
    """The filter, and the label that it has unless it is given one."""
    name, backend = re.fullmatch(r"(.*?)(?:@(\w+))?", text, re.DOTALL).groups()  # type: ignore[union-attr]
    if backend and backend.lower() not in BACKENDS:
        raise InputError(f"filter '{text}': unknown back end '{backend}'. {suggest(backend, BACKENDS)}")
    path, folder, source = Path(name), Path.cwd(), text
    if name in scenario.filter:
        document, source = scenario.filter[name], f"{scenario.name}: filter.{name}"
        if "family" not in document:
            raise InputError(f"{source}: family: is missing. Your own tracker goes in a filter file.")
    elif path.suffix.lower() == ".toml":
        document, folder, source, name = read_toml(path), path.parent, name, path.stem
    elif path.suffix.lower() in (".yaml", ".yml"):
        document, name = {"stonesoup": name}, path.stem
    elif ":" in name or path.suffix == ".py":
        document, name = {"python": name}, name.rpartition(":")[2]
    else:
        document = _smoother(scenario, name) or _built_in(name) or _unknown(scenario, name)
    if backend:
        document, name = document | {"backend": backend.lower()}, f"{name}@{backend}"
    spec = FilterSpec.checked(document, source).located(folder)
    return (spec.model_copy(update={"label": f"{spec.label}@{backend}"}) if spec.label and backend else spec), name


def _smoother(scenario: Scenario, name: str) -> dict[str, Any] | None:
    """NAME-smoother, where NAME is a built-in filter or one of the scenario's."""
    if not (found := re.fullmatch(r"(.+)-smoother(-\w+)?", name, re.IGNORECASE)):
        return None
    forward = found[1] + (found[2] or "")
    document = scenario.filter.get(forward) or _built_in(forward) or _unknown(scenario, forward)
    if (family := f"{document.get('family')}-smoother".lower()) not in FilterSpec.kinds:
        known = ", ".join(each for each in FilterSpec.kinds if each.endswith("-smoother"))
        raise InputError(f"filter '{name}': {forward} has no smoother. There are {known}.")
    return document | {"family": family}


def _built_in(name: str) -> dict[str, Any] | None:
    """A preset file, or a family's short name. A suffix such as -ukf sets the rule, and -pda the association."""
    head, _, association = name.rpartition("-")
    if association.lower() in ONE_TARGET:
        keys = _built_in(head or "kf")
        return keys and keys | {"association": association.lower()}
    if path := presets_in(FILTERS).get(name.lower()):
        return read_toml(path)
    for family, kind in FilterSpec.kinds.items():
        if (keys := kind.named(name)) is not None:
            return {"family": family} | keys
    head, _, rule = name.lower().rpartition("-")
    keys = _built_in(head) if rule in RULES else None
    return keys and keys | {"rule": rule}


def _unknown(scenario: Scenario, name: str) -> NoReturn:
    presets = [*presets_in(FILTERS)]
    known = [*presets, *scenario.filter, *(f"{preset}-{rule}" for preset in presets for rule in RULES)]
    known += ["kf", *RULES] if len(scenario.modes) == 1 else [f"kf-{mode}" for mode in scenario.mode_names]
    known += [head + each for each in ONE_TARGET for head in ("", "imm-", "gpb2-")]
    known += [family for family, kind in FilterSpec.kinds.items() if kind.named(family) == {}]
    raise InputError(f"unknown filter '{name}'. {suggest(name, known)}")
