"""Each scenario and each filter, in LaTeX. The kinds of motion, sensor and filter say their own part."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import trackeval.trackers.families  # noqa: F401
from trackeval import notation, words
from trackeval.errors import InputError
from trackeval.grouping import grouped
from trackeval.models.equation_table import EquationTable, Step, Written
from trackeval.models.formulas import printing
from trackeval.models.scenario import Scenario
from trackeval.models.sensor import SensorTable
from trackeval.models.targets import GaussianTable
from trackeval.notation import closed, listed, name, number
from trackeval.report import text
from trackeval.report.methods.measured import merged
from trackeval.results.record import Origin
from trackeval.trackers.spec import FilterSpec

_CITE = r"\cite"
_MOST_LISTED = 12  # targets, births or legs of a script

# By topic, what a filter can be told: the start of a sentence, and what is said of it.
Assumptions = dict[str, Written]


class _Setup(NamedTuple):
    title: str
    frame: str  # the steps and the state
    assumptions: Assumptions
    truth: list[str]


def paragraphs(setups: Mapping[str, Origin], labels: Sequence[str], proposed: str | None) -> list[str]:
    """One for each scenario, and one for the filters."""
    scenarios = {title: _scenario_of(origin) for title, origin in setups.items() if origin.scenario}
    said, earlier, writer = [], list[_Setup](), _Writer()
    for title, scenario in scenarios.items():
        setup = _Setup(title, _frame(scenario), _assumptions(scenario), _truth(scenario))
        said.append(_scenario(setup, earlier, writer))
        earlier.append(setup)
    filters = {
        title: [
            _filter(scenario, label, FilterSpec.checked(keys, label), label == proposed, writer)
            for label in labels
            if (keys := setups[title].filters.get(label))
        ]
        for title, scenario in scenarios.items()
    }
    if any(filters.values()):
        said.append(" ".join(["Each filter was given those models, except as stated.", *merged(filters)]))
    return said


def _scenario_of(origin: Origin) -> Scenario:
    """Of a Python function that has no formulas, a result holds only the name."""

    def absent(x: object) -> None:
        raise NotImplementedError

    saved = json.dumps(origin.scenario)
    return Scenario.model_validate(
        json.loads(saved, object_hook=lambda keys: absent if [*keys] == ["python"] else keys)
    )


class _Writer:
    """Gives each law in full only once."""

    def __init__(self) -> None:
        self.given: dict[str, str] = {}  # the last law under each title

    def sentences(self, assumptions: Assumptions) -> list[str]:
        return [self._sentence(start, written) for start, written in assumptions.items()]

    def _sentence(self, start: str, written: Written) -> str:
        title, law, values = written
        if law and self.given.get(title) == law:
            title, law = f"{title.partition(_CITE)[0].removesuffix(' as')} as above,", ""
        else:
            self.given[title] = law
        joint = " " if not title or law.startswith("\\[") else ": "
        said = " ".join(f"{start} {title}{joint * bool(law)}{law}".split())
        return closed(f"{said} with {notation.equal(values)}" if values else said)


def _scenario(setup: _Setup, earlier: Sequence[_Setup], writer: _Writer) -> str:
    """In full, or else as the changes to an earlier one, where nothing of that needs to be taken back."""
    title, frame, assumptions, truth = setup
    for other in earlier:
        if other.frame == frame and other.assumptions.keys() <= assumptions.keys() and set(other.truth) <= set(truth):
            changed = {start: each for start, each in assumptions.items() if other.assumptions.get(start) != each}
            said = [*writer.sentences(changed), *(each for each in truth if each not in other.truth)]
            opening = (
                f"The scenario {name(title)} is the same as {name(other.title)}{', except as follows' * bool(said)}."
            )
            return " ".join([opening, *said])
    return " ".join([f"The scenario {name(title)} {frame}", *writer.sentences(assumptions), *truth])


def _frame(scenario: Scenario) -> str:
    steps = f"{text.counted(scenario.steps, 'step')} of $T = {', '.join(map(number, scenario.dt))}$"
    if scenario.truth.recording and not scenario.targets:
        steps = f"{text.counted(scenario.steps, 'step')}, each of the length $T$ that was recorded"
    elif len(scenario.dt) > 1:
        steps += " in turn"
    by_unit = grouped((scenario.units.get(each, ""), notation.symbol(each)) for each in scenario.state)
    units = [f"${', '.join(names)}$ in {notation.escaped(unit)}" for unit, names in by_unit.items() if unit]
    state = rf"$\mathbf{{x}} = {notation.vector(map(notation.symbol, scenario.state))}$"
    return f"has {steps}. Its state is {state}{f', with {listed(units)}' * bool(units)}."


def _written(scenario: Scenario, table: EquationTable, state: tuple[str, ...]) -> Written:
    return table.written(
        state, [*scenario.state, *scenario.constants, *Step._fields, *table.provides(), *table.definitions(state)]
    )


def _fact(said: str) -> Written:
    return Written(said, "", {})


def _assumptions(scenario: Scenario) -> Assumptions:
    several, found = len(scenario.modes) > 1, Assumptions()
    for mode in scenario.modes:
        start = f"In the mode {name(mode.name)}, the motion follows" if several else "The motion follows"
        found[start] = _written(scenario, mode, mode.components(scenario.state))
    if any(len(mode.components(scenario.state)) < len(scenario.state) for mode in scenario.modes):
        found["A mode holds"] = _fact("the components that it lacks at zero")
    model = scenario.model()
    if several:
        chain = {
            r"\pi_0": printing.vector(model.prior_modes),
            r"\Pi": printing.matrix(model.transition.tolist()),
        }
        law = r"it starts from $\pi_0$, and goes from mode $i$ to $j$ with the probability $\Pi_{ij}$,"
        found["The modes form"] = Written("a Markov chain", law, chain)
    for within, holder in [("", scenario), *((f"In the mode {name(mode.name)}, ", mode) for mode in scenario.modes)]:
        tables = list(holder.sensor_tables().values())
        for index, table in enumerate(tables, 1):
            who = text.capital(within + (f"sensor {index}" if len(tables) > 1 else "the sensor"))
            found[f"{who} measures"] = _written(scenario, table, scenario.state)
            if detections := _detections(table):
                found[f"{who} has"] = _fact(detections)
    if scenario.constants:
        constants = {notation.symbol(key): number(value) for key, value in scenario.constants.items()}
        found["The constants are"] = _fact(notation.equal(constants))
    return found | (_population(scenario) if scenario.targets else _prior(scenario))


def _detections(table: SensorTable) -> str:
    said = [f"the probability of detection $P_D = {number(table.detection)}$"] * (table.detection < 1)
    if table.clutter and table.clutter.rate:
        region = r" \times ".join(f"[{number(low)}, {number(high)}]" for low, high in table.clutter.region)
        said.append(f"Poisson clutter with a mean of ${number(table.clutter.rate)}$ a scan, uniform on ${region}$")
    if table.tails:
        said.append(f"true noise that is {_student(table.tails)}")
    return listed(said)


def _student(freedom: float) -> str:
    return f"Student's $t$ with ${number(freedom)}$ degrees of freedom, of the same covariance"


def _gaussian(mean: Iterable[float] | None, covariance: Any) -> dict[str, str]:
    centre = printing.vector(mean) if mean is not None and any(mean) else r"\mathbf{0}"
    return {r"\mathbf{m}": centre, r"\mathbf{P}_0": printing.matrix(covariance.tolist())}


def _prior(scenario: Scenario) -> Assumptions:
    prior = scenario.prior
    start = {
        "prior": "from",
        "one-point": r"from its first measurement \cite{barshalom2001}, and takes the rest from",
        "two-point": r"by differencing its first two measurements \cite{barshalom2001}, and takes the rest from",
    }[prior.initialise]
    start += r" the prior $\mathcal{N}(\mathbf{m}, \mathbf{P}_0)$ at step 0,"
    return {"A filter starts": Written(start, "", _gaussian(prior.mean, prior.matrix()))}


def _population(scenario: Scenario) -> Assumptions:
    targets, prior = scenario.targets, scenario.prior
    assert targets

    def gaussian(place: GaussianTable) -> dict[str, str]:
        return _gaussian(place.mean or prior.mean, place.matrix(prior.matrix()))

    normal = r"$\mathcal{N}(\mathbf{m}, \mathbf{P}_0)$,"
    found = {"A target survives": _fact(f"each step with the probability $P_S = {number(targets.survival)}$")}
    for index, birth in enumerate(targets.births[:_MOST_LISTED], 1):
        first = "" if birth.initial is None else f" (${number(birth.initial)}$ in the first)"
        start = f"Births at place {index} are" if len(targets.births) > 1 else "Births are"
        found[start] = Written(
            f"Poisson with a mean of ${number(birth.rate)}$ a step{first}, from {normal}", "", gaussian(birth)
        )
    for index, known in enumerate(targets.known[:_MOST_LISTED], 1):
        found[f"The known target {index} starts from"] = Written(normal, "", gaussian(known))
    if rest := len(targets.births[_MOST_LISTED:]) + len(targets.known[_MOST_LISTED:]):
        found["The scenario's file holds"] = _fact(f"{rest} more births and known targets")
    return found


def _legs(script: Sequence[Any]) -> str:
    legs = [
        f"{name(leg.mode)} for {text.counted(leg.steps, 'step')}"
        + (rf" (a coordinated turn at $\omega = {number(leg.rate)}$)" if getattr(leg, "rate", None) is not None else "")
        for leg in script
    ]
    return words.listed(legs, _MOST_LISTED, ", and then ")


def _truth(scenario: Scenario) -> list[str]:
    truth, placement, said = scenario.truth, scenario.truth.placement, []
    if truth.recording:
        said.append("The truth does not follow that model, but is a recording.")
    elif truth.start:
        said.append(rf"The truth starts from $\mathbf{{x}}_0 = {printing.vector(truth.start)}$.")
    elif not scenario.targets:
        said.append("The true start is drawn from the prior in each run.")
    if truth.script:
        said.append(f"The true mode follows a script: {_legs(truth.script)}.")
    if truth.targets:
        said.append(
            f"The truth has no random births or deaths, but {text.counted(len(truth.targets), 'fixed target')}."
        )
    for index, target in enumerate((truth.targets or [])[:_MOST_LISTED], 1):
        state = printing.vector(target.start)
        if target.covariance or target.variances:
            spread = printing.matrix(target.matrix(scenario.prior.matrix()).tolist())
            state = rf"\mathcal{{N}}({state},\allowbreak {spread})"
        life = f"from step {target.first} to {min(target.last or scenario.steps, scenario.steps)}"
        script = f", in the mode {_legs(target.script)}" * bool(target.script)
        said.append(
            f"Target {index} lives {life}{script}, and its state at step {target.at or target.first} is ${state}$."
        )
    if not truth.noise:
        said.append("The truth has no process noise.")
    elif truth.tails:
        said.append(f"The true process noise is {_student(truth.tails)}.")
    placed = [
        f"shifted by a Gaussian offset of standard deviation ${number(placement.offset)}$ on each axis"
        * bool(placement.offset),
        rf"turned about its start by a uniform angle within $\pm {number(placement.heading)}$~rad"
        * bool(placement.heading),
        rf"has its script delayed uniformly within $\pm {placement.timing}$ steps" * bool(placement.timing),
    ]
    if any(placed):
        said.append(f"In each run the trajectory {'is ' * any(placed[:2])}{listed(filter(None, placed))}.")
    return said


def _filter(scenario: Scenario, label: str, spec: FilterSpec, proposed: bool, writer: _Writer) -> str:
    try:
        model = spec.model(scenario, label)
    except InputError:  # it changes a model that has a Python function, which the result does not hold
        return f"{name(label)} is {spec.title}, with a model of its own."
    said = f"{name(label)}{', the proposed filter,' * proposed} is {spec.method(model)}."
    said = said.replace(f", the proposed filter, is {FilterSpec.title}", " is the proposed filter")
    if set(model.modes) < set(scenario.mode_names):
        said += f" It has only the mode{'s' * (len(model.modes) > 1)} {listed(map(name, model.modes))}."
    assumed = spec.assumed(scenario, label)
    true = _assumptions(scenario)
    perfect = {start: _fact("no misses or clutter, and Gaussian noise") for start in true if start.endswith(" has")}
    unused = [f"mode {name(mode)}," for mode in assumed.mode_names if mode not in model.modes]
    changed = {
        start: written
        for start, written in (perfect | _assumptions(assumed)).items()
        if true.get(start) != written and not any(each in start for each in unused)
    }
    if assumed.state != scenario.state:
        said += f" Its state is ${notation.vector(map(notation.symbol, assumed.state))}$."
    if not set(model.modes) <= set(scenario.mode_names) and len(model.modes) > 1:
        said += f" Its modes are {listed(map(name, model.modes))}."
    return " ".join([said, *["It assumes the following."] * bool(changed), *writer.sentences(changed)])
