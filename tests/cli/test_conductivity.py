"""conductivity against closed forms, and against a direct solve."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from scipy import ndimage
from support import CORPUS, assert_same, call, load, missing, refused, run, save, snapshot


def conductivity(image, *args, **keywords):
    return run("conductivity", save("in.h5", image), *args, "--check", "full", **keywords)


def figures(report, key="k_eff"):
    return [axis[key] for axis in report["axes"]]


def direct_tensor(k, h):
    """The cell problem for the periodic part of u. Least squares copes with any number of regions."""
    number, count = np.arange(k.size).reshape(k.shape), k.size
    differences, links = [], []
    for axis in range(k.ndim):
        beside = np.roll(k, -1, axis)
        onward = scipy.sparse.csr_matrix((np.ones(count), (number.ravel(), np.roll(number, -1, axis).ravel())))
        differences.append((onward - scipy.sparse.identity(count)) / h[axis])
        links.append((2 * k * beside / np.maximum(k + beside, 1e-300)).ravel())
    matrix = sum(d.T @ scipy.sparse.diags(c) @ d for d, c in zip(differences, links, strict=True)).toarray()
    drives = np.stack([-d.T @ c for d, c in zip(differences, links, strict=True)], 1)
    w = scipy.linalg.lstsq(matrix, drives, cond=1e-12, lapack_driver="gelsy")[0]
    return np.array([links[i] @ (differences[i] @ w + np.eye(k.ndim)[i]) for i in range(k.ndim)]) / count


@pytest.mark.parametrize(
    ("shape", "flags"),
    [((12, 7), []), ((12, 5, 6), ["--spacing", "3,0.5,2"]), ((12, 1, 5, 2), ["--periodic", "--spacing", "1e-6"])],
)
def test_layers_give_their_series_and_parallel_means(shape, flags):
    image = np.zeros(shape, "u1")
    image[[1, 2, 3, 7, 9, 10]] = 255
    report = conductivity(image, "--phase", "0=7,255=100", "--phase", "0=1", *flags)
    long_axes = [axis for axis, length in enumerate(shape) if length > 1]
    expected = [200 / 101] + [50.5] * (len(long_axes) - 1)
    assert figures(report, "axis") == long_axes and figures(report, "connected_fraction") == [1] * len(long_axes)
    assert figures(report) == pytest.approx(expected, rel=1e-6)
    assert figures(report, "tortuosity") == pytest.approx(50.5 / np.array(expected), rel=1e-6)
    assert (report["fraction"], report["k_mean"], report["output"]) == (1, 50.5, None)
    assert report["labels"] == [{"label": 0, "k": 1, "share": 0.5}, {"label": 255, "k": 100, "share": 0.5}]
    assert ("tensor" in report) == ("--periodic" in flags) and [p.name for p in snapshot()] == ["in.h5"]


def test_a_checkerboard_gives_the_geometric_mean():
    k = np.kron([[1.0, 4], [4, 1]], np.ones((128, 128)))
    assert figures(conductivity(k, "--axis", -1)) == pytest.approx([1.99906], abs=1e-5)


def test_pores_give_what_solve_gives_on_any_ranks_and_device():
    image = np.random.default_rng(0).choice([-3, 2**60 + 1, 2**60], (13, 10, 11), p=[0.3, 0.1, 0.6])
    k = np.select([image == -3, image == 2**60 + 1], [1, 30.0])
    words = ["--phase", f"-3=1,{2**60 + 1}=30", "--axis", 1, "--rtol", 1e-11, "-O", "-o"]
    report, spread = conductivity(image, *words, "a.h5"), conductivity(image, *words, "b.h5", ranks=3, strict=True)
    assert all(report[key] == spread[key] for key in ("axes", "labels", "k_mean", "fraction"))
    assert_same(load("b.h5"), load("a.h5"))
    faces = ["--bc", "all=neumann:0", "--bc", "1lo=dirichlet:1", "--bc", "1hi=dirichlet:0"]
    solved = run("solve", save("k.h5", k), "--coef", "k.h5", "--grid", "cell", *faces, "--rtol", 1e-12, "-o", "u.h5")
    region = ndimage.label(k)[0]
    spanning = np.isin(region, np.intersect1d(region[:, 0], region[:, -1])) & (k > 0)
    (axis,) = report["axes"]
    assert axis["k_eff"] == pytest.approx(solved["flux"]["1hi"] * 10 / (13 * 11), rel=1e-8)
    assert axis["connected_fraction"] == spanning.mean() and 0 < spanning.mean() < report["fraction"] == (k > 0).mean()
    assert axis["tortuosity"] == pytest.approx(k.mean() / axis["k_eff"], rel=1e-14)
    assert [label["share"] for label in report["labels"]] == [(image == n).mean() for n in (-3, 2**60, 2**60 + 1)]
    np.testing.assert_allclose(load("a.h5")[spanning], load("u.h5")[spanning], atol=1e-8)


def test_with_no_path_nothing_flows():
    image = np.ones((8, 9, 4), "f4")
    image[:, 4] = 2
    report = conductivity(image, "--phase", "1=3", "--axis", 1, "--axis", "0,1", ranks=2)
    assert report["axes"][0]["k_eff"] == pytest.approx(8 / 3)
    blocked = {"axis": 1, "k_eff": 0, "tortuosity": "inf", "connected_fraction": 0, "iterations": 0, "flux_error": 0}
    assert report["axes"][1] == {**blocked, "converged": True}
    done = call("conductivity", "in.h5", "--phase", "5=1", "--axis", 2)
    assert "k_eff 0, tortuosity inf" in done.stdout
    assert "label 5, but no cell" in done.stderr and "nothing connects the faces of axis 2" in done.stderr


@pytest.mark.parametrize(("shape", "share", "ranks"), [((21, 18), 1, 1), ((22, 19), 0.68, 3), ((9, 7, 8), 0.4, 4)])
def test_the_periodic_tensor_agrees_with_a_direct_solve(shape, share, ranks):
    rng = np.random.default_rng(3)
    k, h = np.exp(rng.standard_normal(shape)) * (rng.random(shape) < share), rng.uniform(0.5, 2, len(shape))
    report = conductivity(k, "--periodic", "--spacing", ",".join(map(str, h)), "--rtol", 1e-11, ranks=ranks)
    expected = direct_tensor(k, h)
    assert abs(expected).min() > 1e-5
    np.testing.assert_allclose(report["tensor"], expected, rtol=0, atol=1e-8)
    assert figures(report) == list(np.diag(report["tensor"]))


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_region_counts_only_along_the_axes_that_it_winds_around(ranks):
    k = np.zeros((10, 12, 8))
    k[:, 0, 0] = k[4, -2:, 0] = k[2, 0, -1] = 1  # a rod along axis 0, with stubs across the other faces
    k[0, :, 3] = k[-1, 3:7, 3] = 2  # one along axis 1, which is thicker across the face of axis 0
    k[5, 5, :2] = k[5, 5, 3:] = k[5, 6:8, 1] = 3  # one that touches both faces of axis 2, but is cut
    k *= np.random.default_rng(0).uniform(1, 2, k.shape)
    report = conductivity(k, "--periodic", ranks=ranks)
    assert (np.array(report["tensor"]) != 0).tolist() == np.diag([True, True, False]).tolist()
    np.testing.assert_allclose(report["tensor"], direct_tensor(k, [1, 1, 1]), atol=1e-8)
    assert figures(report, "connected_fraction") == [13 / k.size, 16 / k.size, 0]


def test_a_channel_may_go_around_twice_before_it_closes():
    k = np.zeros((12, 12))
    for step, part in itertools.product(range(12), range(3)):
        k[(2 * step + part) % 12, step] = 1
    report = conductivity(k, "--periodic", "--axis", 1, "-o", "u.h5", ranks=2)
    np.testing.assert_allclose(report["tensor"], np.array([[4, 2], [2, 1]]) / 36, rtol=1e-6)
    assert figures(report, "axis") == [1] and abs(load("u.h5")[k > 0].mean()) < 1e-12


def test_many_labels_are_counted_only_if_listed():
    image = np.arange(600, dtype="u2").reshape(20, 30) * 64
    done = call("conductivity", save("in.h5", image), "--phase", "64=1", "--axis", 0, ranks=2)
    assert done.stdout.count("label ") == 1 and "share 0.00166667" in done.stdout and "over 256 labels" in done.stderr


def test_an_axis_that_does_not_converge_is_exit_3_and_a_dry_run_has_no_figures():
    k = np.exp(2 * np.random.default_rng(0).standard_normal((30, 30)))
    assert figures(conductivity(k, "--max-iter", 1, status=3), "converged") == [False, False]
    report = conductivity(k, "--dry-run", "--periodic", "--axis", 0, "-o", "u.h5")
    assert report["axes"] is report["tensor"] is None and report["plan"]["memory"] > 0 and len(snapshot()) == 1


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("a.h5 --phase 1", "LABEL=K"),
        ("a.h5 --phase 0.5=1", "whole number"),
        ("a.h5 --phase ,0=1", "LABEL=K"),
        ("a.h5 --phase 1=-2", "not negative"),
        ("a.h5 --phase " + ",".join(f"{n}=1" for n in range(257)), "more than 256"),
        ("a.h5 --axis 2", "no axis 2"),
        ("a.h5 --axis x", "no dimension named 'x'"),
        ("a.h5 -o u.h5", "one --axis"),
        ("a.h5 --axis 0 -O -o a.h5", "input"),
        ("a.h5 --spacing 1,2,3", "--spacing has 3"),
        ("a.h5 --phase 1=1e-300 --periodic --spacing 1e-100", "range of f64"),
        ("line.h5", "2D or 3D"),
        ("grey.h5 --phase 1=1", ["-0.5 at [2, 1]", "whole number"]),
        ("grey.h5", ["-0.5 at [2, 1]", "not negative"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused(words, says):
    grey = np.ones((4, 3))
    save("a.h5", grey), save("line.h5", grey[:1])
    grey[2, 1] = -0.5
    save("grey.h5", grey)
    refused("conductivity", *words.split(), says=says)


def test_an_electrode_has_its_known_tortuosity():
    if not (CORPUS / "electrode.tiff").exists():
        missing("corpus", "needs electrode.tiff")
    report = run("conductivity", CORPUS / "electrode.tiff", "--phase", "0=1", "--axis", 0)
    assert figures(report, "tortuosity") == pytest.approx([2.07724], abs=5e-6)
