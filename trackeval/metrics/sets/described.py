"""What each set measure is called, and how it is ranked and gated."""

import math
from typing import Any

from trackeval.metrics.interface import Metric, in_section, share


def _distance(title: str, explanation: str, margin: str = "off", headline: int = 0, **more: Any) -> Metric:
    more |= {"margin": margin, "headline": headline}
    return Metric(title, explanation, "lower", state_unit=True, on_position=True, **more)


def _parts(name: str, title: str, **parts: str) -> dict[str, Metric]:
    """A part is not ranked, since a tracker can trade it for another."""
    return {
        f"{name}.{part}": Metric(f"{title} {part}", f"{what}; a part of {title} to the power p.")
        for part, what in parts.items()
    }


_SHARES = {
    "localisation": "The errors of the assigned pairs",
    "missed": "The cost of targets with no track",
    "false": "The cost of tracks with no target",
}
_MATCHED = "On the pairs that GOSPA assigns. Not ranked: dropping hard targets improves it."

METRICS = (
    in_section(
        "sets",
        gospa=_distance(
            "GOSPA",
            "Position errors, missed targets and false tracks in one distance.",
            "2%",
            1,
            role="accuracy",
            definition=r"The generalised optimal sub-pattern assignment metric (GOSPA) \cite{rahmathullah2017}, "
            r"with $\alpha = 2$, is \[\Bigl\langle\min_\theta \sum_{(i,j) \in \theta} d_{ij}^p + "
            r"\frac{c^p}{2} \bigl(|X| + |Y| - 2|\theta|\bigr)\Bigr\rangle^{1/p},\] where $\theta$ "
            "assigns targets to tracks, one to one.",
        ),
        **_parts("gospa", "GOSPA", **_SHARES),
        ospa=_distance(
            "OSPA",
            "Position and count errors, per object.",
            "2%",
            3,
            definition=r"The optimal sub-pattern assignment metric (OSPA) \cite{schuhmacher2008} is "
            r"\[\Bigl\langle\frac{1}{n} \Bigl(\min_\theta \sum_{(i,j) \in \theta} \min(d_{ij}, c)^p + "
            r"c^p (n - m)\Bigr)\Bigr\rangle^{1/p},\] where $m$ and $n$ are the smaller and the larger "
            r"of $|X|$ and $|Y|$, and $\theta$ assigns $m$ pairs.",
        ),
        count_error=Metric(
            "count error",
            "Mean of |tracks - targets| in a frame.",
            "lower",
            definition=r"The count error is $\langle\bigl||X| - |Y|\bigr|\rangle$.",
        ),
    )
    | in_section(
        "trajectories",
        tgospa=_distance(
            "trajectory GOSPA",
            "GOSPA, and a cost for each switch of track.",
            "2%",
            2,
            definition=r"Trajectory GOSPA \cite{garciafernandez2020} over $K$ frames is the linear programme "
            r"\[\Bigl(\frac{1}{K} \min_W \sum_k \Bigl(G_k(W_k) + \frac{\gamma^p}{2} \sum_{i,j} "
            r"|W_{k+1}^{ij} - W_k^{ij}|\Bigr)\Bigr)^{1/p},\] where $W_k^{ij}$ is the share of target $i$ that is "
            "assigned to track $j$ in frame $k$, and $G_k$ is GOSPA's cost of that assignment. The second sum "
            "charges for switches of track.",
        ),
        **_parts("tgospa", "trajectory GOSPA", **_SHARES, switch="The cost of switches"),
        ospa2=_distance(
            "OSPA(2)",
            "OSPA between whole tracks and whole targets.",
            definition=r"OSPA(2) \cite{beard2020} is OSPA between whole targets and tracks, whose distance is the"
            r" mean of $\min(d_{ij}, c)$ over the frames that have either.",
        ),
    )
    | in_section(
        "identities",
        hota=share(
            "HOTA",
            "Geometric mean of the accuracies of detection and association.",
            "higher",
            margin="0.01",
            headline=4,
            definition=r"Higher order tracking accuracy (HOTA) \cite{luiten2021} is $\sqrt{\mathrm{DetA} \cdot "
            r"\mathrm{AssA}}$, with the similarity $\max(0, 1 - d_{ij} / 2D)$, averaged over the "
            "thresholds 0.05 to 0.95.",
        ),
        deta=share(
            "DetA",
            "Matches, as a share of matches, misses and false reports.",
            "higher",
            definition=r"The detection accuracy (DetA) \cite{luiten2021} is $\mathrm{TP} / (\mathrm{TP} + "
            r"\mathrm{FN} + \mathrm{FP})$, with the similarity $\max(0, 1 - d_{ij} / 2D)$, averaged "
            "over the thresholds 0.05 to 0.95.",
        ),
        assa=share(
            "AssA",
            "How much of their lives matched targets and tracks share.",
            "higher",
            definition=r"The association accuracy (AssA) \cite{luiten2021} is the mean, over the matches, of the "
            "share of their lives for which that target and track are matched, with the similarity "
            r"$\max(0, 1 - d_{ij} / 2D)$, averaged over the thresholds 0.05 to 0.95.",
        ),
        idf1=share(
            "IDF1",
            "F1, if each target has one track for life.",
            "higher",
            margin="0.01",
            headline=5,
            definition=r"IDF1 \cite{ristani2016} is the F1 score of the pairs with $d_{ij} \leq D$, if each "
            "target has one track for life.",
        ),
        identity_mi=Metric(
            "identity information",
            "What a track's identity tells about the target's.",
            unit="bits",
            definition="The identity information is the mutual information $I$ of the table that counts the matches "
            "of each target with each track, with a row for false tracks and a column for missed targets.",
        ),
        identity_score=share(
            "identity score",
            "That information over the joint entropy, times the share matched.",
            "higher",
            definition=r"The identity score is $s\,I / H$, where $I$ and $H$ are the mutual information and the joint"
            " entropy of the table of matches between targets and tracks, and $s$ is the share of its "
            "entries that are matches.",
        ),
    )
    | in_section(
        "clear",
        mota=Metric(
            "MOTA",
            "1 − (misses + false reports + switches) / targets, over all frames.",
            "higher",
            lowest=-math.inf,
            highest=1.0,
            margin="0.01",
            headline=6,
            percent=True,
            definition=r"Multiple object tracking accuracy (MOTA) \cite{bernardin2008} is $1 - \langle\mathrm{FN}"
            r" + \mathrm{FP} + \mathrm{IDSW}\rangle / \langle|X|\rangle$, from the misses, false "
            r"tracks and switches, where pairs with $d_{ij} \leq D$ can match.",
        ),
        motp=Metric(
            "MOTP",
            "Mean distance of the matches. Not ranked.",
            state_unit=True,
            on_position=True,
            definition=r"Multiple object tracking precision (MOTP) \cite{bernardin2008} is the mean of $d_{ij} "
            r"\leq D$ over the matches.",
        ),
        id_switches=Metric("identity switches", "Times that a target changes track, per run.", "lower"),
        fragmentations=Metric("fragmentations", "Times that a target is missed and then held again, per run.", "lower"),
    )
    | in_section(
        "picture",
        completeness=share(
            "completeness",
            "Share of the targets in a frame that have a track.",
            "higher",
            definition=r"Completeness is the share of the targets that have a track of their own with $d_{ij} \leq "
            "D$.",
        ),
        spuriousness=share(
            "spuriousness",
            "Share of the tracks in a frame that are near no target.",
            "lower",
            definition=r"Spuriousness is the share of the tracks that have no target with $d_{ij} \leq D$.",
        ),
        ambiguity=Metric(
            "ambiguity",
            "Tracks near a target, per tracked target; 1 is right.",
            "lower",
            lowest=1.0,
            definition=r"Ambiguity is the number of tracks with $d_{ij} \leq D$ to a target, for each target that has"
            " one; 1 is right.",
        ),
        start_delay=Metric(
            "start delay",
            "Frames before a target's first track.",
            "lower",
            "steps",
            definition="The start delay is the mean number of frames before a target is first matched. One that "
            "never is counts its whole life.",
        ),
        false_tracks=Metric("false tracks", "Tracks that never hold a target, per run.", "lower"),
    )
    | in_section(
        "matched",
        matched_rmse=Metric("RMSE of matches", _MATCHED, state_unit=True),
        matched_anees=Metric("ANEES of matches", _MATCHED, target=1.0),
        matched_nci=Metric("NCI of matches", _MATCHED, unit="dB"),
        matched_mode_error=share("mode error of matches", _MATCHED, None),
    )
)
