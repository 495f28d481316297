"""Arrays with dimensions and coordinates: files of them, and many jobs on them in one launch."""

from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from support import BUILD, assert_same, succeed

UNITS = {"lat": "degrees_north", "lon": "degrees_east", "time": "days since 2000-01-01"}


def write(name, values, attrs=None, about=None, chunks=None, unlimited=None, **axes):
    """The dataset `t`, with a dimension scale for each of `axes`; `about` has more attributes for those."""
    with h5py.File(name, "w") as file:
        most = tuple(None if axis == unlimited else len(points) for axis, points in axes.items()) if unlimited else None
        data = file.create_dataset("t", data=values, chunks=chunks, maxshape=most, compression=chunks and "gzip")
        data.attrs.update(attrs or {})
        for place, (axis, points) in enumerate(axes.items()):
            scale = file.create_dataset(axis, data=points, maxshape=(None,) if axis == unlimited else None)
            scale.attrs.update({**({"units": UNITS[axis]} if axis in UNITS else {}), **(about or {}).get(axis, {})})
            scale.make_scale(axis)
            data.dims[place].attach_scale(scale)
    return name


def read(name, dataset="result"):
    """Gives the values, and the points of each axis that has any."""
    with h5py.File(name) as file:
        data = file[dataset]
        scales = [dim[0] for dim in data.dims if len(dim) and b"not a netCDF variable" not in dim[0].attrs["NAME"]]
        return data[()], {Path(scale.name).name: scale[()] for scale in scales}


def assert_holds(name, values, **axes):
    actual, points = read(name)
    assert_same(np.asarray(actual), values)
    assert list(points) == list(axes)
    for axis, expected in axes.items():
        np.testing.assert_array_equal(points[axis], expected, axis)


class Outcome(NamedTuple):
    status: int
    error: str
    said: str


def batch(jobs, ranks=1, device="cpu", memory=0):
    """Runs the jobs that batch.c describes; "gpu" is the strict back end."""
    Path("jobs").write_text("".join("\t".join(job) + "\n" for job in jobs))
    launcher = ["mpirun", "-n", ranks] if ranks > 1 else []
    outcomes, said = [], ""
    for line in succeed(*launcher, BUILD / "tests" / "batch", "jobs", device, memory).splitlines():
        if line.startswith("status "):
            outcomes.append(Outcome(int(line[7]), line[9:], said))
            said = ""
        else:
            said += line + "\n"
    assert len(outcomes) == len(jobs)
    return outcomes


def assert_all(cases, **where):
    """Each case is a job without its output, the values, and their axes or None."""
    outcomes = batch([(*job, f"out{i}.h5") for i, (job, _, _) in enumerate(cases)], **where)
    for i, ((job, values, axes), outcome) in enumerate(zip(cases, outcomes, strict=True)):
        try:
            if np.size(values) == 0:
                assert (outcome.status, "selects nothing" in outcome.error) == (2, True)
            else:
                assert outcome.status == 0
                assert_holds(f"out{i}.h5", values, **(read(f"out{i}.h5")[1] if axes is None else axes))
                Path(f"out{i}.h5").unlink()
        except AssertionError as problem:
            raise AssertionError(f"{job}: {outcome}") from problem
    return outcomes


def assert_refusals(cases, **where):
    """Each case is a job without its output, and what its error must say."""
    for (job, *says), outcome in zip(cases, batch([(*job, "refused.h5") for job, *_ in cases], **where), strict=True):
        assert outcome.status == 2, job
        assert all(words in outcome.error for words in says), (job, outcome.error)
    assert not Path("refused.h5").exists()
