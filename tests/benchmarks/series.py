"""What a series costs as its files grow in number, and a small selection as its file grows. peers.py runs it."""

from pathlib import Path

import h5py
import numpy as np
from chunks import cost

FIELD = (280 + np.random.default_rng(0).standard_normal((1, 180, 360), "f4")).round(2)


def write(name, days):
    """Each day is the same gzip chunk, which is compressed only once."""
    with h5py.File(name, "w") as file:
        shape = (len(days), *FIELD.shape[1:])
        tas = file.create_dataset("tas", shape, "f4", chunks=FIELD.shape, compression=1, shuffle=True)
        tas[:1] = FIELD
        chunk = tas.id.read_direct_chunk((0, 0, 0))[1]
        for step in range(1, len(days)):
            tas.id.write_direct_chunk((step, 0, 0), chunk)
        file.create_dataset("time", data=np.array(days, "f8")).attrs["units"] = "days since 2000-01-01"
        file["time"].make_scale("time")
        tas.dims[0].attach_scale(file["time"])


def series(program, counts=(5, 500, 5000)):
    print(f"{'days':>5} {'a file a day':>18} {'one file':>18} {'three days of it':>18}   CPU seconds and MiB of a mean")
    for count in counts:
        for day in range(count):
            if not Path(f"day{day}.h5").exists():
                write(f"day{day}.h5", [day])
        write("all.h5", range(count))
        flags = "--op mean --axis time -o out.h5 --device cpu".split()
        names = "day*.h5:tas", "all.h5:tas", "all.h5:tas[time=2000-01-02..2000-01-04]"
        figures = [cost([program, "reduce", name, *flags], 3) for name in names]
        print(f"{count:5}", *(f"{seconds:11.2f}s {peak:5.0f}" for seconds, peak in figures), flush=True)
