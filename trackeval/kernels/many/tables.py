"""What the trackers of many targets work on. Nothing here depends on the model's sizes."""

from trackeval.kernels.structs import Floats, Integers, Singles, Struct


class NoRoom(Exception):
    """Names what there was too much of. The runs are then begun again, with more room for that."""


class Table(Struct):
    """A row is a track, one history of a track, or a term of an intensity. It has a Gaussian for each mode."""

    size: int
    room: int
    run: Integers  # among those that are followed together
    label: Integers  # of its track; no two runs share one
    weight: Floats  # its probability of existence or, in an intensity, the targets expected
    probability: Floats  # at mode * room + row. With one mode it is not used
    gaussians: Floats  # records, at the same places


class Points(Struct):
    """One sensor's detections at one step, or the means of a table. Those of a run are together."""

    size: int
    room: int
    runs: int
    first: Integers  # (run + 1,)
    z: Floats  # at component * room + point; NaN in the components of the other sensors
    angles: Integers  # (component,) whether it wraps
    across: int  # the two components on which points are sought
    along: int
    u: Singles  # those two, with angles within ±π
    v: Singles
    in_cells: int  # where a run has many, each is sorted into a grid. That keeps the order of a run that has few
    axes: Floats  # for each run: where u begins, the cells to a unit of it and their number; then the same for v
    cell: Integers
    cell_starts: Integers  # from the run's first point on, with two more for each run before it
    ordered: Integers  # the point in each place
    ordered_u: Singles
    ordered_v: Singles


class Pairs(Struct):
    """A table held against points. A pair is a row, and a point of its run in the box around its gate."""

    size: int
    room: int
    stride: int  # a vector more
    rows: int
    columns: int  # the points
    earlier: int  # the points are the rows' own means, and each row is paired only with those before it
    threshold: float  # of the squared Mahalanobis distance
    modes: int
    plane: int
    gates: Floats  # records, at mode * plane + row
    corrections: Floats
    left: Singles  # (row,) the box
    right: Singles
    bottom: Singles
    top: Singles
    inside: Integers  # the search's notes: a bit for each point of a stride, and the first of their pairs
    noted: Integers
    starts: Integers  # (row + 1,) of its pairs
    row: Integers
    column: Integers  # the point
    log_likelihood: Floats  # of the point, if it is the row's. Outside the gate it is -inf
    likelihood: Floats
    innovations: Floats  # at (mode * m + component) * stride + pair
    shares: Floats  # at mode * stride + pair: the probability of the mode, given the pair
    weight: Floats  # as its tracker weighs it
    beta: Floats  # the probability that the point is the row's


class Plan(Struct):
    """How to make each of `size` new rows from those of a table."""

    size: int
    parent: Integers  # whose run and label it has
    weight: Floats
    certain: int  # it is the source of the pair `first`, or missed if that is negative. Or else:
    first: Integers  # it is the source of one of the pairs from here up to `last`, by their `beta`
    last: Integers
    miss: Floats  # or is missed, with this probability
    starts: Integers  # to merge: where the members of each begin
    member: Integers


class Scratch(Struct):
    """Lanes, for the Gaussians that are merged into one and for the detections of one track."""

    room: int
    weight: Floats
    share: Floats
    mean: Floats
    covariance: Floats
    hit: Floats
    nu: Floats


class Output(Struct):
    """The rows of `Tracks`. They wait in `log`, until it is known how many the runs before theirs have."""

    size: int
    room: int
    log: Table
    steps: int  # that have been written, of the runs that are being followed
    counts: Integers  # (frame,)
    capped: Integers  # (frame,)
    failed: Integers  # (run,)
    next_row: Integers  # by run
    next_id: Integers
    labels: int  # that there is room for
    id_of: Integers  # by label, or -1
    id: Integers
    mean: Floats
    covariance: Floats
    weight: Floats
    probability: Floats


class Stages(Struct):
    """The addresses of what is compiled for the model, in `stages.py`, and of its equations."""

    motions: Floats  # where they are parked
    sensors: Floats
    predict: int
    load: int
    project: int
    fit: int
    update: int
    merge: int
    take: int
    write: int
    outline: int  # for GM-PHD alone, as is `fit` on whole states
    fit_states: int


class Work(Struct):
    """The model and the scans; then the runs that are being followed."""

    stages: Stages
    modes: int
    angles: Integers  # (n,)
    transition: Floats
    survival: float
    given: Table  # from `kinds[0]`, `[1]` and `[2]` on: the known targets, the first step's births, and the others'
    kinds: Integers
    confirm: float
    delete: float
    least: float  # with no clutter, the share of a cluster's largest likelihood that is left to other sources
    all_runs: int
    steps: int
    sensors: int
    measured: Integers  # (sensor + 1,) where its components begin
    threshold: Floats  # by sensor
    detection: Floats
    missing: Floats  # the probability that a target gives no detection in its gate
    clutter: Floats  # its density
    bounds: Integers  # of the detections, by run, step and sensor
    detections: int
    z: Floats

    first_run: int
    runs: int
    step: int
    sensor: int
    labels: int  # given so far
    effort: int  # since the last return to Python
    tracks: Table
    undetected: Table  # the Poisson intensity of the targets that no track has
    spare: Table
    started: Table
    scan: Points
    gated: Pairs  # of the tracks
    unseen: Pairs  # of the undetected
    expected: Floats  # by detection: the intensity of the undetected there or, for GM-PHD, of all targets
    density: Floats  # of what is no track's: clutter, or new
    free: Floats  # the probability that it is no track's
    plan: Plan
    scratch: Scratch
    out: Output
