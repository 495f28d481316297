"""docs/recipes.md, run on files that are made here, against xarray."""

from pathlib import Path

import h5py
import numpy as np
from support import ROOT, assert_same, load, need_module, random
from test_docs import run_examples

LAT, LON = np.arange(-85.0, 90, 10), np.arange(0.0, 360, 20)


def test_the_recipes_give_what_xarray_gives():
    xarray = need_module("xarray")
    need_module("netCDF4")
    need_module("cftime")

    def field(seed, year=2000):
        time = ("time", 15 + 30.0 * np.arange(12), {"units": f"days since {year}-01-01", "calendar": "noleap"})
        axes = {
            "time": time,
            "lat": ("lat", LAT, {"units": "degrees_north"}),
            "lon": ("lon", LON, {"units": "degrees_east"}),
        }
        return xarray.DataArray(280 + 9 * random((12, 18, 18), "f4", seed), axes, list(axes), "tas", {"units": "K"})

    for year in range(2000, 2005):
        field(year, year).to_netcdf(f"tas_{year}.nc", encoding={"tas": {"zlib": True}}, unlimited_dims="time")
    for member in range(1, 13):
        field(member).to_netcdf(f"ens_{member}.nc")
    xarray.Dataset({"uas": field(20), "vas": field(21)}).to_netcdf("uv.nc")
    land = (field(22).isel(time=0, lat=slice(None, None, -1), drop=True) - 230).rename("sftlf")
    land.to_netcdf("sftlf.nc")
    rng = np.random.default_rng(0)
    frames = {"data": (0, 4000, (9, 16, 20)), "dark": (90, 110, (4, 16, 20)), "flat": (3000, 4000, (16, 20))}
    frames = {name: rng.integers(*how).astype("u2") for name, how in frames.items()}
    with h5py.File("scan.h5", "w") as file:
        file.update(frames)

    run_examples(ROOT / "docs" / "recipes.md")

    def joined(names, axis):
        return xarray.concat([xarray.load_dataarray(name) for name in names], axis).astype("f8")

    t, members = joined(sorted(Path().glob("tas_*")), "time"), joined(Path().glob("ens_*"), "member")
    climatology, area = t.sel(time=slice("2000", "2002")).groupby("time.month").mean(), np.cos(np.radians(t.lat))
    wind, on_land = xarray.load_dataset("uv.nc"), t.where(land.sortby("lat") > 50)
    centred = t.assign_coords(lon=(t.lon + 180) % 360 - 180).sortby("lon")
    expected = {
        ("mean.nc", "result"): t.mean("time"),
        ("climatology.nc", "result"): climatology,
        ("anomaly.nc", "anomaly"): (t.groupby("time.month") - climatology).drop_vars("month"),
        ("global.nc", "result"): t.weighted(area).mean(["lat", "lon"]),
        ("europe.nc", "tas"): centred.sel(lat=slice(35, 70), lon=slice(-20, 40)),
        ("ensemble.nc", "mean"): members.mean("member"),
        ("ensemble.nc", "std"): members.std("member", ddof=1),
        ("land.nc", "tas"): on_land,
        ("land_mean.nc", "result"): on_land.weighted(area).mean(["lat", "lon"]),
        ("p95.nc", "result"): t.quantile(0.95, "time").drop_vars("quantile"),
    }
    for (name, dataset), values in expected.items():
        xarray.testing.assert_allclose(xarray.load_dataset(name)[dataset], values, rtol=1e-12, atol=1e-12)
    speed = xarray.load_dataset("ws.nc").ws
    xarray.testing.assert_allclose(speed, np.hypot(wind.uas, wind.vas), rtol=3e-7)
    assert speed.units == "m s-1"
    dark = frames["dark"].mean(0).astype("f4")
    assert_same(load("corrected.h5"), (frames["data"] - dark) / (frames["flat"] - dark))
