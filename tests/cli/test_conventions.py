"""What attributes say of values, and which array a file means."""

import h5py
import numpy as np
import pytest
from labelled import assert_all, assert_refusals, write
from support import assert_same, call, load, refused, result, run, save

NAN = np.nan
LATE = 1_700_000_000_000_000_001
NAT = np.iinfo("i8").min


def typed(dtype, *values):
    return np.array(values, dtype)


# The stored values, their attributes, what they mean, and words that must be said of them.
CASES = [
    (typed("i1", 1, -56, -1), {"valid_range": typed("i2", 0, 255), "_FillValue": -1}, [1, 200, NAN], ""),
    (typed("i1", 1, -56), {"valid_range": typed("i2", -100, 200)}, [1.0, -56], ""),
    (typed("u8", 1, 2), {"valid_min": -1}, [1.0, 2], ""),
    (typed("i2", 1, -3), {"valid_max": np.uint16(65534)}, [1.0, -3], ""),
    (typed("u2", 1, 65535), {"valid_range": typed("i2", 0, -2)}, [1, NAN], ""),
    (typed("i2", 10, 7500), {"scale_factor": 0.5, "valid_range": typed("f4", 100, 9000)}, [NAN, 3750], "packed units"),
    (typed("i2", 10, 7500), {"scale_factor": 0.5, "valid_range": typed("f4", 0.5, 9000)}, [5.0, 3750], ""),
    (typed("i2", 10, 7500), {"scale_factor": 2.0**-6, "valid_range": [600.0, 9000]}, [NAN, 117.1875], "packed units"),
    (typed("i2", -32762, 0), {"add_offset": np.int32(32768), "valid_range": typed("i4", 1, 999)}, [6, NAN], ""),
    (typed("f8", 10, 20), {"valid_min": 1e20, "valid_max": -1e20}, [10.0, 20], "warning: 9.h5:/a: its valid range"),
    (
        typed("f8", 10, 20),
        {"valid_range": [0, 1]},
        [NAN, NAN],
        "every cell is missing or outside its valid range, 0 to 1",
    ),
    (np.r_[np.zeros(400_000), 1], {"valid_min": 1}, np.r_[np.full(400_000, NAN), 1], ""),
    (typed("i8", LATE, 1), {"_FillValue": -1}, [LATE, 1], ""),
    (typed("i8", LATE, 1), {"valid_min": 0}, [LATE, 1], ""),
    (typed("i8", 2, 1), {"_FillValue": -1}, [2.0, 1], ""),
    (typed("i8", 2, -1), {"_FillValue": -1}, [2, NAN], ""),
    (typed("i8", LATE, -1), {"_FillValue": -1}, [LATE, NAN], "rounds its integers"),
    (typed("i8", 1, NAT), {"units": "seconds"}, [1, NAN], ""),
    (typed("i8", LATE, NAT), {"units": "nanoseconds since 1970-01-01"}, [LATE, NAN], "rounds its integers"),
    (typed("i8", 1, 2), {"units": "days since 2000-01-01"}, [1, 2], ""),
    (typed("i8", 1, NAT), {"units": "m"}, [1, NAT], ""),
]


@pytest.mark.parametrize("ranks", [1, 3])
def test_ranges_and_wide_integers(ranks):
    jobs = [(("copy", save(f"{i}.h5", case[0], case[1])), case[2], None) for i, case in enumerate(CASES)]
    for case, outcome in zip(CASES, assert_all(jobs, ranks=ranks), strict=True):
        assert case[3] in outcome.said and bool(case[3]) == bool(outcome.said), (case, outcome)


def test_many_files_say_a_thing_once():
    for i in range(3):
        write(f"t{i}.h5", [LATE + i], {"valid_range": [1, 0], "_FillValue": -1}, time=[i])
    (outcome,) = assert_all([(("copy", "t*.h5"), LATE + np.arange(3), None)])
    assert outcome.said.count("inverted") == 1


def test_fill_value():
    np.save("a.npy", typed("f4", 1, -999.9, 3))
    save("b.h5", typed("i2", 5, 6, 7), {"_FillValue": np.int16(5), "scale_factor": 2.0})
    assert_same(result("mul", "a.npy", 1, "--fill-value", -999.9, ranks=2), typed("f4", 1, NAN, 3))
    assert_same(result("mul", "b.h5[::-1]", 1, "--fill-value", 6), [14, NAN, NAN])
    assert_same(result("mul", "b.h5", 1, "--fill-value", 6, "--raw"), [5, NAN, 7])
    assert_same(result("mul", save("c.h5", typed("u1", 255)), 1, "--fill-value", -1), typed("i4", 255))
    assert run("reduce", save("d.h5", typed("u8", 2**64 - 1, 4)), "--fill-value", 2**64 - 1)["sum"] == 4
    refused("reduce", "a.npy", "--fill-value", "none", says=["--fill-value", "'none'"])


def test_odim():
    with h5py.File("a.h5", "w") as file:
        file.attrs["Conventions"] = np.bytes_("ODIM_H5/V2_2")
        file["dataset1/data1/data"] = file["dataset1/data1/quality1/data"] = typed("u1", 100, 255, 0)
        file.create_group("dataset1/what").attrs.update(gain=9.0, offset=-40.0, undetect=0.0)
        file.create_group("dataset1/data1/what").attrs.update(gain=0.5, nodata=255.0)
    assert "--raw" in call("mul", "a.h5:dataset1/data1/data", 1, "-o", "o.h5").stderr
    assert_same(load("o.h5"), [10, NAN, NAN])
    assert run("reduce", "a.h5:dataset1/data1/data", "--raw")["sum"] == 355
    assert run("reduce", "a.h5:dataset1/data1/quality1/data")["sum"] == 355


def nexus(name, defaults, entries=(1, 2), old=False):
    with h5py.File(name, "w") as file:
        for n in entries:
            file[f"entry{n}/a_detector/counts"], file[f"entry{n}/plot/angle"] = [n, n], [0.5, 1.5]
            plot = file[f"entry{n}/plot"]
            plot["counts"], plot.attrs["NX_class"] = file[f"entry{n}/a_detector/counts"], "NXdata"
            (plot["counts"] if old else plot).attrs["signal"] = "1" if old else np.bytes_("counts")
        for group, member in defaults.items():
            file[group].attrs["default"] = member
    return ("copy", name)


def test_nexus_chooses():
    assert_all(
        [
            (nexus("a.h5", {"/": "entry2", "entry2": "plot"}), [2, 2], None),
            (nexus("b.h5", {"/": "entry2"}), [2, 2], None),
            (nexus("c.h5", {"/": "gone"}, [1]), [1, 1], None),
            (nexus("d.h5", {}, [1], old=True), [1, 1], None),
        ]
    )
    assert_refusals([(nexus("e.h5", {}), "4 arrays"), (nexus("f.h5", {"/": "."}), "4 arrays")])


def test_a_link_that_does_not_open_may_be_the_array():
    with h5py.File("a.h5", "w") as file:
        file["data"], file["mask"] = h5py.ExternalLink("gone.h5", "a"), [1, 2]
    refused("reduce", "a.h5", says=["/data", "gone.h5"])
    assert run("reduce", "a.h5:mask")["sum"] == 3
