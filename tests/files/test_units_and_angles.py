import numpy as np
import pandas as pd
import pytest
from pymap3d.vincenty import vdist
from reading import said, value

import trackeval
from trackeval import InputError
from trackeval.io.columns import ColumnKind, describe
from trackeval.io.measurements import read_measurements
from trackeval.io.units import parse_unit

TIME = np.arange(200.0)
HEADING = 7 * TIME  # degrees; nearly four turns
SIGNS = (-1.0) ** TIME


def table(time=TIME, **columns):
    return pd.DataFrame({"time": time} | {name.replace("__", " "): column for name, column in columns.items()})


def signed(angle, period=360):
    return (angle + period / 2) % period - period / 2


@pytest.mark.parametrize(
    ("unit", "other", "factor"),
    [
        ("km/h", "m s^-1", 1 / 3.6),
        ("knots", "ms-1", 1852 / 3600),
        ("ft²", "m^2", 0.3048**2),
        ("Degrees/sec", "rad/s", np.pi / 180),
        ("m/s/s", "cm/s2", 100),
        ("µs", "ms", 1e-3),
        ("°T", "degrees_north", 1),
        ("°C", "deg", None),
        ("ft MSL", "m", 0.3048),
        ("px", "PX", 1),
        ("m", "m/s", None),
        ("px", "m", None),
    ],
)
def test_units(unit, other, factor):
    assert parse_unit(unit).per(parse_unit(other)) == pytest.approx(factor)


@pytest.mark.parametrize(
    ("kind", "headers"),
    [
        (
            ColumnKind.ANGLE,
            "heading|Yaw|COG|true_course|bearing_1|field.azimuth|rollAngle|psi (rad)|phi_deg|elevation [°]",
        ),
        (ColumnKind.NUMBER, "yaw_rate|yawspeed|YawRate|rate_yaw|yaw (deg/s)|yaw_rate_deg|omega|x_min|p_m|x_m1|rolling"),
        (ColumnKind.LENGTH, "x|X_km|lat (m)|altitude ft|range"),
        (ColumnKind.LATITUDE, "lat|Latitude_degrees|gps_lat|Y (deg)"),
        (ColumnKind.LABEL, "run|track_id|SensorID|icao24|mode"),
        (ColumnKind.DIAGNOSTIC, "snr|SNR (dB)|flag3|x_std|field.header.seq"),
    ],
)
def test_kinds(kind, headers):
    assert {header: describe(header).kind for header in headers.split("|")} == dict.fromkeys(headers.split("|"), kind)


@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        ("heading", "heading", {}),
        ("psi (deg)", "psi", {}),
        ("psi_deg", "psi (°)", {}),
        ("psi", "psi", {"angles": {"psi": "deg"}}),
        ("a", "course", {"columns": {"a": "course"}}),
    ],
)
def test_every_measure_wraps(ours, theirs, options):
    truth = pd.DataFrame({"time": TIME, ours: HEADING % 360})
    name = theirs.split()[0]
    estimates = pd.DataFrame({"time": TIME, theirs: signed(HEADING + 0.5 + SIGNS), f"cov_{name}_{name}": 1.25})
    result = trackeval.score(truth, estimates, **options)
    (state,) = result.record.layout.state
    assert [value(result, metric) for metric in ("rmse", f"bias.{state}", "anees")] == pytest.approx(
        [1.25**0.5, 0.5, 1]
    )
    assert np.abs(result.record.sample.means["estimates"] - result.record.sample.truth).max() == pytest.approx(1.5)
    assert "seems" not in said(result)


def test_where_the_circle_is_cut_changes_no_measure():
    random = np.random.default_rng(0)
    run, step = np.indices((600, 4)).reshape(2, -1)
    truth = random.uniform(0, 360, len(run))
    mean = truth + 3 * random.normal(size=len(run))

    def measures(cut):
        keys = {"run": run, "step": step + 1}
        estimates = pd.DataFrame(keys | {"yaw": cut(mean), "cov_yaw_yaw": 9.0})
        result = trackeval.score(pd.DataFrame(keys | {"yaw": truth}), estimates, d_max=100)
        return [value(result, metric) for metric in ("rmse", "anees", "nci", "bias.yaw", "mi")]

    unwrapped = measures(lambda angle: angle)
    assert unwrapped[0] == pytest.approx(np.sqrt(np.mean((mean - truth) ** 2)))
    assert measures(signed) == pytest.approx(unwrapped, rel=1e-6)


def test_angles_are_interpolated_the_short_way_and_rates_do_not_wrap(cli):
    table(psi=HEADING % 360, yaw_rate=0.0).to_csv("truth.csv", index=False)
    estimates = {"time": TIME + 0.5, "psi (rad)": np.radians(signed(HEADING + 4.5)), "yaw_rate": 300.0}
    pd.DataFrame(estimates).to_csv("a.csv", index=False)
    assert cli("score", "truth.csv", "a.csv", "--angle", "psi=deg", "--out", "out").status == 0
    result = trackeval.load_result("out")
    assert (value(result, "bias.psi"), value(result, "bias.yaw_rate")) == pytest.approx((1, 300))
    assert result.record.origin.command[-2:] == ["--angle", "psi=deg"]


@pytest.mark.parametrize(
    ("truth", "mean", "unit", "rmse"),
    [
        (np.radians(HEADING), np.radians(signed(HEADING)) + 0.1, "rad", 0.1),
        (np.radians(HEADING), np.radians(HEADING) + 0.1 + 2 * np.pi * (TIME > 99), "rad", 0.1),
        (2 * SIGNS, -2 * SIGNS, "deg", 4),
    ],
)
def test_an_angle_whose_unit_matters_and_is_unclear(truth, mean, unit, rmse):
    tables = table(roll=truth), table(roll=mean)
    with pytest.raises(InputError, match="--angle roll=deg or --angle roll=rad"):
        trackeval.score(*tables)
    assert value(trackeval.score(*tables, angles={"roll": unit}), "rmse") == pytest.approx(rmse)


def test_a_heading_that_ais_marks_as_not_available():
    result = trackeval.score(table(heading=np.where(TIME == 3, 511, HEADING % 360)), table(heading=HEADING % 360 + 1))
    assert (value(result, "rmse"), "1 of 200 rows lack a value" in said(result)) == (pytest.approx(1), True)


@pytest.mark.parametrize(("angles", "words"), [({"psi": "deg"}, "not in the state"), ({"x": "m"}, "deg or rad")])
def test_bad_angles(angles, words):
    with pytest.raises(InputError, match=words):
        trackeval.score(table(x=TIME), table(x=TIME), angles=angles)


@pytest.mark.parametrize("covariance", [{"cov_x_x": 9e-6}, {"cov_x_x (m²)": 9.0}, {"cov_x_x (km^2)": 9e-6}])
def test_stated_units_are_converted_with_their_covariances(covariance):
    truth = pd.DataFrame({"time": TIME, "x (m)": 50 * TIME, "z (ft)": 1000.0})
    estimates = pd.DataFrame(
        {"time": TIME, "x (km)": 0.05 * TIME + 0.003, "z (m)": 308.8, "cov_z_z": 16.0} | covariance
    )
    result = trackeval.score(truth, estimates.assign(cov_x_z=0.006))
    nees = np.array([3, 4]) @ np.linalg.solve([[9, 6], [6, 16]], [3, 4])
    assert (value(result, "rmse"), value(result, "anees")) == pytest.approx((5, nees / 2))
    assert result.record.layout.units == {"x": "m", "z": "m"}


def test_units_that_cannot_be_reconciled():
    metres, speed, km, bare = (pd.DataFrame({name: TIME}) for name in ("x (m)", "x (m/s)", "x (km)", "x"))
    with pytest.raises(InputError, match="cannot be converted"):
        trackeval.score(metres, speed)
    assert value(trackeval.score(metres, speed, columns={"x (m)": "x"}), "rmse") == 0
    with pytest.raises(InputError, match="does not say which"):
        trackeval.score(bare, [metres, km])


def test_at_sixty_north_seven_metres_beat_ten():
    degree_east, degree_north = 55_800.0, 111_412.3  # metres, from the tables for WGS 84
    truth = table(lat=60.0, lon=10 + TIME / 1e4, alt__ft=100.0)
    east = truth.assign(lon=truth.lon + 7 / degree_east)
    north = truth.assign(lat=60 + 10 / degree_north)
    variances = {"cov_lon_lon": (7 / degree_east) ** 2, "cov_lat_lat (m2)": 100.0, "cov_alt_alt": 1.0}
    result = trackeval.score(truth, {"east": east.assign(**variances), "north": north.assign(**variances)})
    for label, rmse in (("east", 7), ("north", 10)):
        assert (value(result, "rmse", label), value(result, "anees", label)) == pytest.approx((rmse, 1 / 3), rel=1e-4)
    spelled_out = truth.rename(columns={"lat": "Latitude", "lon": "longitude_deg"})
    assert value(trackeval.score(spelled_out, east), "rmse") == pytest.approx(7, rel=1e-4)
    assert set(result.record.layout.units.values()) == {"m"}


def test_errors_are_geodesic_on_a_flight_across_the_date_line():
    def flight(time, error):
        return table(time, latitude=-30 + 0.4 * time + error, longitude=signed(140 + 0.6 * time + error))

    exact, estimates = flight(TIME[:-1] + 0.5, 0), flight(TIME[:-1] + 0.5, 0.01)
    metres = [vdist(*a, *b)[0] for a, b in zip(exact.to_numpy()[:, 1:], estimates.to_numpy()[:, 1:], strict=True)]
    result = trackeval.score(flight(TIME, 0), estimates)
    assert value(result, "rmse") == pytest.approx(np.sqrt(np.mean(np.square(metres))), rel=1e-6)


def test_x_and_y_in_degrees_are_not_scored_as_metres():
    truth = table(X=10 + TIME / 1e4, Y=60 + TIME / 1e6)
    estimates = truth.assign(X=truth.X + 7 / 55_800)
    with pytest.raises(InputError, match=r"--truth-column 'X \(deg\)=X'"):
        trackeval.score(truth, estimates)
    for options in ({"truth_columns": {"X (deg)": "X", "Y (deg)": "Y"}}, {"columns": {"lon": "X", "lat": "Y"}}):
        assert value(trackeval.score(truth, estimates, **options), "rmse") == pytest.approx(7, rel=1e-4)
    assert value(trackeval.score(truth, estimates, truth_columns={"X (m)": "X"}), "rmse") == pytest.approx(7 / 55_800)


def test_measurements_take_the_sensors_units():
    def read(columns, *state_units):
        return read_measurements(pd.DataFrame(columns), ["range", "bearing"], 1.0, [False, True], state_units).values

    polar = {"range (km)": [2.0], "bearing_deg": [90.0]}
    assert read(polar).ravel() == pytest.approx([2000, np.pi / 2])
    assert read(polar, "km", "km/s", "deg").ravel() == pytest.approx([2, np.pi / 2])
    with pytest.raises(InputError, match="may be in degrees"):
        read({"range": [2.0], "bearing": [90.0]})
