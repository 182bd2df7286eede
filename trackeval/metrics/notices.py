"""What a reader must know before trusting a mean."""

from collections.abc import Sequence

from trackeval.metrics.scores import Scores
from trackeval.metrics.sums import Sums


def flag_heavy_tails(scores: Scores, sums: Sums, numbers: Sequence[int]) -> None:
    """Distrust the intervals that a few runs decide, and say which runs."""
    heavy = [name for name, tail in sums.tails.items() if tail.heavy() and scores.measures[name].trusted]
    heavy = [name for name in heavy if len(scores.measures[name].left_out)]
    for name in heavy:
        scores.measures[name].distrust("a few runs dominate")
    squared = [name for name in heavy if name.partition(".")[0] == "rmse"]
    if squared:  # NCI rests on S = mean(e e')
        for name in ("nci", "inclination"):
            scores.measures[name].distrust("a few runs dominate the errors' matrix S")
    if named := [name for name in heavy if not name.startswith("hae")]:
        tail = max((sums.tails[name] for name in squared or named), key=lambda tail: tail.dominant()[1])
        few, share = tail.dominant()
        runs = ", ".join(str(numbers[run]) for run in tail.runs[:few])
        scores.notices.append(
            f"A few runs dominate {', '.join(named)}: {'run' if few == 1 else 'runs'} {runs} alone "
            f"{'gives' if few == 1 else 'give'} up to {share:.0%} of the variance between runs. "
            "Those intervals cannot be trusted; compare the median or the trimmed RMSE."
        )
