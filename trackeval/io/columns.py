"""What a header says about its column: a name, a unit and a kind."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from trackeval.io import units
from trackeval.io.names import fold, split_unit
from trackeval.io.units import Unit, parse_unit

# The usual names, the likeliest first.
UNNAMED_RUN = "run index"  # runs that are only places along an array's first axis
RUN = ("run", "runs", "run_id", "trial", UNNAMED_RUN)
STEP = ("step", "steps", "frame", "k")
TIME = ("time", "times", "t", "timestamp", "datetime", "date_time", "seconds")
OTHER_TIME = ("utc", "time_utc", "gps_time", "basedatetime", "epoch", "date")
TRACK = (
    "track", "track_id", "trackid", "vessel", "mmsi", "icao24", "callsign", "target", "target_id", "flight",
    "flight_id", "vehicle", "vehicle_id", "trajectory", "trajectory_id", "object_id", "id",
)  # fmt: skip
TRUE_CLASS = ("truth", "y_true", "actual")
PREDICTED_CLASS = ("predicted", "y_pred", "prediction")
LATITUDE = ("latitude", "lat", "gps_latitude", "gps_lat", "gpslatitude", "gpslat")
LONGITUDE = ("longitude", "lon", "long", "lng", "gps_longitude", "gps_lon", "gps_lng", "gpslongitude", "gpslon")
ALTITUDE = ("altitude", "alt", "height", "elevation", "ele", "geoaltitude", "baroaltitude", "gps_altitude", "gps_alt")
AXES = {
    "x": ("x", "east", "easting", "pos_x", "position_x", "px"),
    "y": ("y", "north", "northing", "pos_y", "position_y", "py"),
    "z": ("z", "up", "pos_z", "position_z", "pz"),
}
RATES = ("vx", "vy", "vz", "ax", "ay", "az")

_SHORT = {"lat": "latitude", "lon": "longitude", "long": "longitude", "lng": "longitude", "alt": "altitude"}
_LENGTHS = {*ALTITUDE, *(name for names in AXES.values() for name in names), "zx", "zy", "zz", "range"} - {"elevation"}
_ANGLES = {"heading", "hdg", "yaw", "course", "cog", "bearing", "azimuth", "roll", "pitch"}
_RATE_WORDS = {"rate", "dot", "d", "v", "w", "vel", "velocity", "speed", "omega", "acc", "accel", "gyro"}
_FILLERS = {"", "angle", "true", "truth", "gt", "est", "estimate", "estimated", "hat", "gps", "mag", "field"}
_ABOUT_THE_ROW = {
    "snr", "rcs", "rssi", "amplitude", "quality", "confidence", "score", "existence", "probability", "likelihood",
    "valid", "status", "flag", "flags", "count", "index", "idx", "seq", "stamp", "timestamp", "age", "hits", "fix",
    "sats", "satellites", "hdop", "vdop", "pdop", "std", "sigma", "var", "variance", "covariance", "nis", "nees", "dt",
}  # fmt: skip


class ColumnKind(Enum):
    TIME = auto()
    LENGTH = auto()
    ANGLE = auto()
    LATITUDE = auto()
    LONGITUDE = auto()
    LABEL = auto()
    DIAGNOSTIC = auto()  # a number about the row, such as snr, and not about the target
    NUMBER = auto()


PLACES = (ColumnKind.LONGITUDE, ColumnKind.LATITUDE)


@dataclass(frozen=True)
class Header:
    name: str  # folded, and without its unit
    unit: Unit
    kind: ColumnKind

    @property
    def full_name(self) -> str:
        return _SHORT.get(self.name, self.name)


@lru_cache(maxsize=4096)
def describe(header: str) -> Header:
    """'Heading (deg)' and 'heading_deg' are both the angle `heading`, in degrees."""
    spelled, stated = split_unit(header)
    unit = parse_unit(stated)
    if not stated and (parts := re.fullmatch(r"(.+?)[_ ]+([^_ ]+|k?m_s)", spelled)):
        suffix = parse_unit(parts[2].replace("_", "/"))
        if _is_unit_of(fold(parts[1]), suffix):
            spelled, unit = parts[1], suffix
    return Header(fold(spelled), unit, _kind(spelled, unit))


def _is_unit_of(name: str, suffix: Unit) -> bool:
    """Short units are also ordinary suffixes, as in x_min and p_m, so they count only after a name that they suit."""
    if suffix.text[-1].isdecimal() and suffix.dimension != units.ANGLE:
        return False
    if suffix.dimension == units.TIME:
        return name in (*TIME, *OTHER_TIME)
    if suffix.dimension == units.LENGTH:
        return name in (*_LENGTHS, *ALTITUDE, *LATITUDE, *LONGITUDE) and suffix.text != "in"
    return bool(suffix.dimension) and name != "p"


def _kind(spelled: str, unit: Unit) -> ColumnKind:
    name = fold(spelled)
    words = re.split(r"[\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spelled).casefold())
    *before, last = [word for word in words if word not in _FILLERS] or [""]
    if name in (*TIME, *OTHER_TIME):
        return ColumnKind.TIME
    if not unit.dimension and (name in (*RUN, *TRACK, *TRUE_CLASS, *PREDICTED_CLASS) or last in ("id", "mode")):
        return ColumnKind.LABEL
    if _ABOUT_THE_ROW.intersection([*before, last]):
        return ColumnKind.DIAGNOSTIC
    if _RATE_WORDS.intersection([*before, last]):
        return ColumnKind.NUMBER
    if unit.dimension in ((), units.ANGLE):
        if name in LATITUDE or (name == "y" and unit.dimension):
            return ColumnKind.LATITUDE
        if name in LONGITUDE or (name == "x" and unit.dimension):
            return ColumnKind.LONGITUDE
        if unit.dimension or last in _ANGLES:
            return ColumnKind.ANGLE
    return (
        ColumnKind.LENGTH
        if unit.dimension == units.LENGTH or (not unit.dimension and name in _LENGTHS)
        else ColumnKind.NUMBER
    )


def is_known(header: str) -> bool:
    """Whether a header is one that tracking logs use, and not just any word."""
    column = describe(header)
    return column.kind not in (ColumnKind.NUMBER, ColumnKind.DIAGNOSTIC) or column.name in (*STEP, *RATES)
