"""Borrowing, exporting, selections and expressions."""

import doctest
import gc
import weakref

import cgdist
import numpy as np
import pytest
from support import assert_same, need_module, random, save


def resident(x):
    """A copy where the device works on it in place."""
    return cgdist.asarray(x).astype(x.dtype)


def same(array, expected):
    assert (array.shape, array.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    assert_same(np.asarray(array), expected)


def test_the_examples_in_the_docstrings():
    runner = doctest.DocTestRunner()
    for thing in [cgdist, *(getattr(cgdist, name) for name in cgdist.__all__ if name != "from_dlpack")]:
        assert thing.__doc__
        for example in doctest.DocTestFinder(recurse=thing is not cgdist).find(
            thing, globs={"cgdist": cgdist, "numpy": np}
        ):
            runner.run(example)
    assert runner.failures == 0
    assert runner.tries > 30
    assert "max_iter : N" in cgdist.solve.__doc__


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
def test_host_memory_is_shared_both_ways(dtype):
    x = random((5, 7), dtype)
    a = cgdist.asarray(x)
    for back in np.asarray(a), np.from_dlpack(a), a.slab, np.asarray(a[1:, ::2]), np.from_dlpack(a.T):
        assert np.shares_memory(back, x)
    assert not np.shares_memory(np.array(a), x)
    x[2, 3] = 5000
    assert a.max() == 5000
    x.flags.writeable = False
    assert not np.asarray(cgdist.asarray(x)[1:]).flags.writeable


def test_an_array_keeps_alive_what_it_borrows():
    x = np.arange(12.0)
    alive = weakref.ref(x)
    view = cgdist.asarray(x)[2:]
    shared, unused, result = np.from_dlpack(view), view.__dlpack__(), (view + 1).compute()
    del x, view
    gc.collect()
    assert alive() is not None and shared[0] == 2
    del shared, unused
    assert alive() is None
    assert result.min() == 3


@pytest.mark.parametrize(
    ("dtype", "working"),
    [("i1", "i4"), ("u1", "i4"), ("i2", "i4"), ("u2", "i4"), ("u4", "i8"), ("u8", "i8"), ("?", "i4"), (">f8", "f8")],
)
def test_other_types_are_widened(dtype, working):
    x = np.array([[0, 1, 127], [-128, -1, 100]]).astype(dtype if dtype != "u8" else "u4").astype(dtype)
    same(cgdist.asarray(x), x.astype(working))


def test_every_half_is_widened_exactly():
    x = np.arange(65536, dtype="u2").view("f2")
    same(cgdist.asarray(x), x.astype("f4"))


def test_other_layouts_are_copied():
    x = random((9, 20, 11))
    unaligned = np.zeros(x.nbytes + 1, "u1")[1:].view("f8").reshape(x.shape)
    unaligned[...] = x
    for y in x.T, x[::-1, 3:, ::2], x.transpose(1, 2, 0), np.broadcast_to(x[0, 0], (3, 11)), x[2, 3, 4], unaligned:
        same(cgdist.asarray(y), y)
    same(cgdist.asarray(np.ma.masked_equal([1, 2, 3], 2)), [1, np.nan, 3])


class Elsewhere:
    def __init__(self, device, capsule=None):
        self.__dlpack_device__, self.__dlpack__ = lambda: device, lambda **_: capsule


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (np.zeros(3, "c16"), "complex128"),
        ("a.h5", "str"),
        (None, "NoneType"),
        (np.zeros((0, 3)), "at least 1 long"),
        (np.array([2**63], "u8"), "does not fit"),
        (Elsewhere((10, 0)), "device 10"),
        (Elsewhere((2, 7)), "GPU 7"),
        (Elsewhere((1, 0), "text"), "capsule"),
    ],
)
def test_what_is_no_array_is_refused(value, says):
    with pytest.raises(cgdist.Error, match=says):
        cgdist.asarray(value)


@pytest.mark.parametrize("place", [cgdist.asarray, resident, lambda x: cgdist.open(save("x.h5", x))])
def test_views_are_numpys(place):
    x = random((6, 10, 13))
    a = place(x)
    for index in np.s_[1], np.s_[::-2, 3], np.s_[..., 1::3], np.s_[1:4, :, -1], np.s_[2, 3, 4], np.s_[1:, 1:, 1:]:
        same(a[index], x[index])
        same(a[index] * 2, x[index] * 2)
        same((a * 2)[index], x[index] * 2)
        assert a[index].max() == x[index].max()
    same(a.T + 1, x.T + 1)
    same(a.transpose(1, -1, 0).compute(), x.transpose(1, 2, 0))
    same(a.max(axis=(0, 2)), x.max(axis=(0, 2)))
    same(a - a[0], x - x[0])
    same(cgdist.concat([a, a[:2]]), np.concatenate([x, x[:2]]))
    assert [row.shape for row in a] == [(10, 13)] * 6
    for index in 6, (0, 0, 0, 0), [1, 2], None, 1.5, True, np.s_[3:3]:
        with pytest.raises(cgdist.Error):
            a[index]


@pytest.mark.parametrize("place", [cgdist.asarray, resident])
def test_expressions_are_numpys(place):
    x, y = random((7, 9), "f4"), random((7, 9), "f4", 1)
    a, b = place(x), place(y)
    same(-(a + 2) / b - 0.1 * abs(a) % 3, -(x + 2) / y - 0.1 * abs(x) % 3)
    same(
        cgdist.where((a > 0) & ~(b > a), cgdist.sqrt(a * a), -1),
        np.where((x > 0) & ~(y > x), np.sqrt(x * x), np.float32(-1)),
    )
    same(y - a, y - x)
    same(cgdist.minimum(2 - a, -np.inf) + np.float32(1), np.minimum(2 - x, -np.inf))
    same((a - -1) ** 2, (x + 1) ** 2)
    mask = a > 0
    assert mask.sum() == (x > 0).sum()
    same(mask * b, (x > 0) * y)
    with pytest.raises(cgdist.Error, match="7x9"):
        a + np.ones(8)
    with pytest.raises(TypeError):
        a & 1
    with pytest.raises(TypeError):
        a + "1"
    with pytest.raises(ValueError, match="not one number"):
        bool(a == b)


def test_an_expression_is_one_pass_however_it_is_built():
    x = random(50)
    doubled = cgdist.asarray(x)
    for _ in range(40):
        doubled = doubled + doubled
    assert "lazy" in repr(doubled)
    same(doubled, x * 2.0**40)
    terms = [random(50, seed=seed) for seed in range(300)]
    same(sum(map(cgdist.asarray, terms)), sum(terms))


@pytest.mark.parametrize("check", ["off", "sample", "full"])
def test_an_expression_of_files_streams_through_operations(check):
    x, row = random((40, 30), "f4"), random(30)
    a = cgdist.open(save("x.h5", x, chunks=(7, 30), compression="gzip"))

    def expression():
        return cgdist.exp(a - resident(row)) * (a > 0)

    kept = expression().compute()
    for call in (
        lambda e: e.std(axis=0, check=check),
        lambda e: e[::-3, 2:].T.median(axis=1, check=check),
        lambda e: cgdist.matmul(e, e, trans_b=True, check=check),
        lambda e: cgdist.solve(0, coef=e + 1, rhs=e, check=check),
        lambda e: cgdist.concat([e, kept]).astype("f4"),
    ):
        lazy = expression()
        same(call(lazy), np.asarray(call(kept)))
        assert "lazy" in repr(lazy)
    with pytest.raises(cgdist.Error, match=r"overflows i32 at \[2\]"):
        (cgdist.open(save("n.h5", np.array([1, 2, 2**30], "i4"))) * 2).sum(check=check)
    with pytest.raises(cgdist.Error, match="x.h5"):
        (a + 1).sum(axis=0, output="x.h5", overwrite=True)


def test_an_expression_of_files_keeps_alive_what_it_borrows():
    row = np.arange(3.0)
    alive = weakref.ref(row)
    view = (cgdist.open(save("x.h5", np.ones((2, 3)))) + row)[1]
    del row
    gc.collect()
    assert alive() is not None and view.sum() == 6
    del view
    assert alive() is None


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
@pytest.mark.parametrize("shape", [(32, 48, 16), (1, 7, 5), (13, 1, 1), (9, 300, 31)])
def test_products_in_place_have_the_bits_of_those_from_files(dtype, shape):
    x, y = random(shape[:2], dtype), random(shape[1:], dtype, 1)
    expected = np.asarray(cgdist.matmul(save("x.h5", x), save("y.h5", y), output="z.h5"))
    a, b, wide = resident(x), resident(y), resident(np.hstack([x, x]))
    for product in a @ b, resident(x.T).T @ resident(y.T).T, wide[:, shape[1] :] @ b, x @ b:
        same(product, expected)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_sliced_products_in_place_have_the_bits_of_those_from_files(dtype):
    x, y = random((9, 300), dtype), random((300, 31), dtype, 1)
    expected = np.asarray(cgdist.matmul(save("x.h5", x), save("y.h5", y), kernel="sliced", output="z.h5"))
    same(cgdist.matmul(resident(x), resident(y.T).T, kernel="sliced"), expected)
    assert np.array_equal(expected, cgdist.matmul(x, y)) == (dtype == "i4")


def test_device_memory_is_borrowed_without_a_copy(context):
    a = resident(np.arange(24.0).reshape(4, 6))
    again = cgdist.asarray(a.slab)
    interface = "__cuda_array_interface__" if context.gpu is not None else "__array_interface__"
    assert getattr(again.slab, interface)["data"] == getattr(a.slab, interface)["data"]
    assert a.__dlpack_device__() == ((1, 0) if context.gpu is None else (2, context.gpu))
    same(cgdist.asarray(Elsewhere(a.__dlpack_device__(), a.T.__dlpack__())), np.asarray(a).T)
    del a
    assert_same(np.asarray(again.slab), np.arange(24.0).reshape(4, 6))


def test_xarray_goes_in_and_out_with_its_coordinates():
    xr = need_module("xarray")
    coords = {
        "time": np.arange("2000-01", "2002-01", dtype="M8[M]").astype("M8[ns]"),
        "lat": ("lat", np.arange(80, -81, -40, "f4"), {"units": "degrees_north"}),
        "station": ["Oslo", "Tromsø"],
        "depth": (("station", "lat"), random((2, 5))),
        "height": 2.0,
    }
    attrs = {"units": "K", "level": 3, "long_name": 'a "quoted" name'}
    source = xr.DataArray(random((24, 5, 2)), coords, ("time", "lat", "station"), "tas", attrs)
    t = cgdist.asarray(source)
    xr.testing.assert_identical(t.to_xarray(), source)
    xr.testing.assert_equal(
        t.sel(lat=slice(0, 70), time="2001")[:3].to_xarray(), source.sel(lat=slice(70, 0), time="2001")[:3]
    )
    xr.testing.assert_equal(t.sel(lat=40).isel(time=-1).to_xarray(), source.sel(lat=40).isel(time=-1))
    xr.testing.assert_allclose(t.mean(axis="time", by="time.month").to_xarray(), source.groupby("time.month").mean())
    assert (t - source.T.isel(lat=slice(None, None, -1))).max() == 0
    xr.testing.assert_identical(t[1:].coords.to_dataset(), source[1:].coords.to_dataset())
    xr.testing.assert_equal(t.save("t.h5").to_xarray(), source)
    assert repr(t).startswith("<cgdist.Array (time: 24, lat: 5, station: 2) float64 on the host>")
