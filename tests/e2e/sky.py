"""Barycentric times from Astropy, with nothing downloaded."""

import warnings

import numpy as np
import pytest

RA_DEG, DEC_DEG = 95.5, -0.75
POSITION = f"--ra {RA_DEG} --dec {DEC_DEG}"
GBT_M = (882589.65, -4924872.32, 3943729.348)


def barycentric_s(t_s, mjd):
    """From seconds after `mjd` in UTC at the GBT, to seconds after `mjd` in TDB."""
    pytest.importorskip("astropy")
    from astropy import coordinates, time, units
    from astropy.utils import iers

    knots_s = np.linspace(t_s[0], t_s[-1], 12)
    with (
        iers.conf.set_temp("auto_download", False),
        iers.earth_orientation_table.set(iers.IERS_B.open()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # of tables that have aged since they were packaged
        site = coordinates.EarthLocation.from_geocentric(*GBT_M, units.m)
        utc = time.Time(mjd, knots_s / 86400, format="mjd", scale="utc", location=site)
        pulsar = coordinates.SkyCoord(RA_DEG, DEC_DEG, unit="deg")
        arrival = utc.tdb + utc.light_travel_time(pulsar, ephemeris="builtin")
        delays_s = (arrival - time.Time(mjd, format="mjd", scale="tdb")).sec - knots_s
    return t_s + np.polynomial.Polynomial.fit(knots_s, delays_s, 6)(t_s)
