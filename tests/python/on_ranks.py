"""Run by test_ranks.py on every rank. Rank 0 saves the results, to be compared between numbers of ranks."""

import sys

import cgdist
import numpy as np
import pytest
from support import assert_same
from test_arrays import resident
from test_operations import CASES, inputs

context = cgdist.Context(device=sys.argv[1])
cgdist.set_context(context)
rank, ranks = context.rank, context.ranks


def uneven(x):
    """Rank 1 has no rows."""
    cuts = [0, len(x)] if ranks == 1 else [0, 5, 5, *range(6, 6 + ranks - 3), len(x)]
    mine = x[cuts[rank] : cuts[rank + 1]]
    a = cgdist.from_slab(mine)
    assert_same(a.slab, mine)
    assert a.first_row == cuts[rank]
    return a


results = {}
for number, (call, _) in enumerate(CASES):
    for place in cgdist.asarray, uneven, resident:
        result = call({name: place(values) for name, values in inputs().items()})
        whole = results.setdefault(f"case{number}", np.asarray(result))
        assert_same(np.asarray(result), whole)
        assert_same(np.asarray(result.slab), whole[result.first_row :][: len(result.slab)])

x = inputs()["u"]
for a in uneven(x), resident(x):
    assert_same(np.asarray(a[::-1, 2].T + 1), x[::-1, 2].T + 1)
    assert a[7:].max() == x[7:].max()
fluxes = cgdist.jacobi(uneven(x), iters=2, flux_out=True).fluxes
cgdist.jacobi(x, iters=2, flux_out="q.h5")
for axis in range(3):
    assert_same(np.asarray(fluxes[axis]), np.asarray(cgdist.open(f"q.h5:flux{axis}")))
mixed = cgdist.asarray(x).save("x.h5") * uneven(x) - resident(x)[0]
assert_same(np.asarray(mixed[::-1].max(axis=1)), (x * x - x[0])[::-1].max(axis=1))
lone = cgdist.from_slab(x[: int(rank == ranks - 1)])
assert_same(np.asarray(lone * 2), x[:1] * 2)
lazy = uneven(x) + 1
if rank == 0:
    assert "float64" in repr(lazy) + repr(lazy.dims)  # looking is not collective

last = rank == ranks - 1
for mistake, says in [
    (lambda: cgdist.from_slab(np.ones((2, 3), complex if last else float)), "complex"),
    (lambda: cgdist.jacobi(cgdist.from_slab(np.full((3, 3), np.nan if last else 0.0))), "NaN"),
    (lambda: cgdist.jacobi(x, **{"itres" if last else "iters": 1}), "itres"),
    *[(lambda: cgdist.from_slab(np.ones((2, 3 + last))), "differ in their shape")] * (ranks > 1),
]:
    with pytest.raises(cgdist.Error, match=says):
        mistake()

if rank == 0:
    np.savez(f"on{ranks}.npz", **results)
