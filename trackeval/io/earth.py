"""Longitude and latitude, in degrees on the WGS 84 ellipsoid, as metres."""

import numpy as np

from trackeval.data import Array
from trackeval.errors import InputError
from trackeval.io.table import DataTable


def without(values: Array, mark: float, beyond: float) -> Array:
    """NaN for the number that marks 'not available', unless others past the usual range show it to be a value."""
    past = values[values > beyond]
    return np.where(values == mark, np.nan, values) if past.size and (past == mark).all() else values


def checked(table: DataTable, longitude: Array, latitude: Array) -> tuple[Array, Array]:
    """NaN where AIS says 'not available'. Any other place that is not on Earth is refused."""
    longitude, latitude = without(longitude, 181, beyond=180), without(latitude, 91, beyond=90)
    for name, values, most in (("latitude", latitude, 90), ("longitude", longitude, 360)):
        table.refuse(
            np.isfinite(values) & (np.abs(values) > most),
            f"the {name} is beyond {most} degrees. Correct the row, or write the unit after the column's name, "
            "as in (degE7) or (m).",
        )
    return longitude, latitude


def refuse_degrees_as_metres(table: DataTable, x: str, y: str, as_degrees: str, as_metres: str) -> None:
    """GIS programs call longitude X and latitude Y. The last two arguments are how the user says which is meant."""
    if table.describe(x).unit or table.describe(y).unit or table.find("vx") or len(table) < 5:
        return
    for rows in (table.head(1000), table):  # the first rows clear most tables
        east, north = (values[np.isfinite(values)] for values in map(rows.numbers, (x, y)))
        if not (east.size and north.size and np.abs(east).max() <= 180 and np.abs(north).max() <= 90):
            return
        spans = np.ptp(east), np.ptp(north)
        if max(spans) >= 1 or np.hypot(east[0], north[0]) <= max(5, 50 * max(spans)):
            return
    if min(spans) > 0:
        raise InputError(
            f"{table.name}: '{x}' and '{y}' stay within {max(spans):.2g} of ({east[0]:g}, {north[0]:g}), so they "
            f"look like longitude and latitude. If they are, give {as_degrees}; if not, {as_metres}."
        )


def east_north_up(positions: Array) -> Array:
    """Rows of longitude, latitude and perhaps altitude, on the plane that touches the ellipsoid below the first."""
    from pymap3d import geodetic2enu

    longitude, latitude, *rest = positions.T
    altitude = rest[0] if rest else np.zeros(len(positions))
    local = geodetic2enu(latitude, longitude, altitude, latitude[0], longitude[0], altitude[0])
    return np.column_stack(local)[:, : positions.shape[1]]


def offset(
    longitude: Array, latitude: Array, from_longitude: Array | float, from_latitude: Array | float
) -> tuple[Array, Array]:
    """Metres east and north, whose length is the way along the ground, however far that is."""
    from pymap3d import geodetic2enu, rcurve

    east, north, up = geodetic2enu(latitude, longitude, 0, from_latitude, from_longitude, 0)
    radius, level = rcurve.transverse(from_latitude), np.hypot(east, north)
    stretch = radius * np.arctan2(level, radius + up) / np.maximum(level, 1e-300)
    return east * stretch, north * stretch


def metres_per_degree(latitude: Array) -> tuple[Array, Array]:
    """Of longitude, and of latitude."""
    from pymap3d import rcurve

    return np.radians(rcurve.parallel(latitude)), np.radians(rcurve.meridian(latitude))
