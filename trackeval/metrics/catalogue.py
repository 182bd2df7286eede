"""What each metric is called, its unit, and which way is better."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from trackeval.metrics.values import Layout


@dataclass(frozen=True)
class Description:
    title: str
    explanation: str
    better: Literal["lower", "higher", "nearer"] | None = None  # "nearer" to `target`; None is not ranked
    unit: str = ""
    target: float = 0.0
    lowest: float = 0.0  # with `highest`, the values that it can take
    highest: float = math.inf


def _share(title: str, explanation: str, better: Literal["lower", "higher"] | None) -> Description:
    return Description(title, explanation, better, highest=1.0)


def _signed(
    title: str, explanation: str, better: Literal["lower", "higher", "nearer"] | None, unit: str = ""
) -> Description:
    return Description(title, explanation, better, unit, lowest=-math.inf)


# These take a suffix, and the unit of the components behind it.
_ERRORS = {
    "rmse": Description("RMSE", "Root of the mean squared error, pooled over runs and steps.", "lower"),
    "trimmed_rmse": Description("trimmed RMSE", "RMSE without the largest 1% of errors.", "lower"),
    "median": Description("median error", "Half of the errors are smaller.", "lower"),
    "q95": Description("95th percentile of error", "95% of the errors are smaller.", "lower"),
    "q99": Description("99th percentile of error", "99% of the errors are smaller.", "lower"),
    "aee": Description("AEE", "Average Euclidean error: the mean length of the error.", "lower"),
    "gae": Description("GAE", "Geometric average error: large and small errors weigh alike.", "lower"),
    "hae": Description("HAE", "Harmonic average error: the smallest errors weigh most.", "lower"),
    "bias": _signed("bias", "Mean of estimate minus truth.", "nearer"),
}
_CLASSES = {
    "accuracy": _share("accuracy", "Share of the calls that are right.", "higher"),
    "precision": _share("precision", "Share of the positive calls that are right.", "higher"),
    "recall": _share("recall", "Share of the positives that are found.", "higher"),
    "f1": _share("F1", "Harmonic mean of precision and recall.", "higher"),
    "f_beta": _share("F-beta", "Weighted harmonic mean of precision and recall.", "higher"),
    "auc": _share("AUC", "Area under the ROC curve.", "higher"),
    "eer": _share("equal error rate", "Error rate where false alarms and misses are equally likely.", "lower"),
    "false_alarm_rate": _share("false-alarm rate", "Share of the negatives that are called positive.", "lower"),
    "miss_rate": _share("miss rate", "Share of the positives that are not found.", "lower"),
    "error_rate": _share("error rate", "Share of the calls that are wrong.", "lower"),
    "reject_rate": _share("reject rate", "Share of the items that get no call.", None),
}
_OTHERS = {
    "mi": Description("mutual information", "What the estimate tells about the truth.", "higher", "bits"),
    "mi_plugin": Description("plug-in information", "From plain counts of cells, so biased up.", unit="bits"),
    "truth_entropy": Description("truth entropy", "The most information that there is to gain.", unit="bits"),
    "error_to_information": Description("error to information", "Chance of a wrong cell, per bit.", "lower"),
    "beta": _signed("β", "Information rate: how fast information grows with the observations.", "higher"),
    "decay": _signed("decay", "The power of N at which one more observation loses its worth.", None),
    "gain": _signed("gain", "The factor C in dI = C / N^decay.", None, "nats"),
    "anees": Description("ANEES", "Squared error over reported variance; 1 is right.", "nearer", target=1.0),
    "anees_bounds": Description("ANEES bounds", "Where a consistent filter's ANEES lies at 95% of steps."),
    "nci": Description("NCI", "Noncredibility index: how far off the covariance is.", "lower", "dB"),
    "nci_floor": Description("NCI floor", "NCI of a perfect filter with the same covariances.", unit="dB"),
    "inclination": _signed("inclination", "Above 0 is optimistic, below 0 pessimistic.", "nearer", "dB"),
    "nis": Description("NIS", "Squared innovation over its variance; 1 is right.", "nearer", target=1.0),
    "whiteness": Description(
        "innovation autocorrelation", "At a lag of one step; 0 is white.", "nearer", lowest=-1.0, highest=1.0
    ),
    "log_likelihood": _signed("log-likelihood", "Of all the measurements, under the filter.", "higher", "nats"),
    "aic": _signed("AIC", "2k - 2 ln L, with k free parameters.", "lower"),
    "bic": _signed("BIC", "k ln n - 2 ln L, with k free parameters and n measurements.", "lower"),
    "coverage": _share("coverage", "Share of the truth that has an estimate.", "higher"),
    "failed_runs": Description("failed runs", "Runs where the tracker failed or gave no estimate.", "lower"),
    "diverged": _share("diverged runs", "Share of runs with ten times the median run's RMSE.", "lower"),
    "mode_error": _share("mode error", "Share of steps where the likeliest mode is wrong.", "lower"),
    "missed_manoeuvres": _share("missed manoeuvres", "Share of manoeuvres that end undetected.", "lower"),
    "detection_delay": Description("detection delay", "Time taken to call a manoeuvre.", "lower", "steps"),
}
_MODES = {f"mode_{name}": replace(plain, title=f"mode {plain.title}") for name, plain in _CLASSES.items()}
_ALL = _ERRORS | _CLASSES | _MODES | _OTHERS


def describe(metric: str, layout: Layout | None = None) -> Description:
    """With a layout, an error gets its components' unit, if they share one."""
    name, _, suffix = metric.partition(".")
    found = _ALL.get(name) or _signed(name, "", None)
    if layout and name in _ERRORS:
        members = (suffix,) if name == "bias" else layout.groups.get(suffix, layout.state)
        units = {layout.units.get(member, "") for member in members}
        found = replace(found, unit=units.pop() if len(units) == 1 else "")
    if suffix:
        title = f"{found.title} in {suffix}" if name == "bias" else f"{suffix} {found.title}"
        return replace(found, title=title)
    return found
