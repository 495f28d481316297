"""The multigrid on hard media: its iterations, its answers, its bits and its memory."""

import re

import numpy as np
import pytest
from media import MEDIA, THROUGH, flow_system, layers, matrix_of, pores, smooth_noise
from scipy.sparse.linalg import splu
from support import assert_same, call, load, refused, run, save


def solve(k, *flags, **where):
    save("k.h5", k)
    save("u.h5", np.zeros(k.shape, "f4"))
    return run("solve", "u.h5", "--coef", "k.h5", *THROUGH, *flags, "-o", "out.h5", "-O", **where)


def assert_flows(report, k, spacing=None):
    links, inlet, outlet = flow_system(k, spacing)
    factors = splu(matrix_of(links, inlet, outlet).tocsc(), "MMD_AT_PLUS_A")
    links, u = links.tocoo(), np.zeros(inlet.size, np.longdouble)
    for _ in range(4):  # refined by differences, since the rounding of the diagonal is a leak
        residual = inlet * (1 - u) - outlet * u
        np.add.at(residual, links.row, links.data * (u[links.col] - u[links.row]))
        u += factors.solve(residual.astype(float))
    flow = float(inlet @ (1 - u))
    for face, sign in ("0lo", -1), ("0hi", 1):
        assert abs(sign * report["flux"][face] - flow) <= min(1e-4 * flow, report["flux_error"] + 1e-9 * flow)


@pytest.mark.parametrize("name", MEDIA)
def test_hard_media_take_few_iterations(name):
    report = solve(MEDIA[name]((48, 48, 48)))
    assert report["converged"]
    assert report["iterations"] <= 25


@pytest.mark.parametrize("name", [name for name in MEDIA if "pores" not in name])
def test_flows_are_those_of_a_direct_solve(name):
    k = MEDIA[name]((150, 131))
    report = solve(k)
    assert report["iterations"] <= 25
    assert_flows(report, k)


@pytest.mark.large
@pytest.mark.parametrize("name", ["maze", "folded channel", "grains of 1e6"])
def test_iterations_hardly_grow_with_the_size(name):
    assert solve(MEDIA[name]((600, 600)), "--check", "off")["iterations"] <= 30


def test_layers_far_weaker_than_f32_can_tell():
    k = layers((256, 256), 1e-8)
    report = solve(k)
    assert report["iterations"] <= 30
    assert report["flux"]["0hi"] == pytest.approx(256 / (1 / k[:, 0]).sum(), rel=1e-4)


@pytest.mark.parametrize("spacing", [[1, 1, 0.01], [0.01, 1, 1], [1, 100, 1]])
def test_flat_and_long_cells(spacing):
    k = pores((24, 22, 26), 0.6) * np.exp(smooth_noise((24, 22, 26)))
    report = solve(k, "--spacing", ",".join(map(str, spacing)))
    assert report["iterations"] <= 30
    assert_flows(report, k, spacing)


@pytest.mark.parametrize("solid", [1e-12, 1e-20, 1e-30])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_solid_that_barely_conducts_is_as_good_as_a_void(solid, unit):
    k = pores((30, 30, 30), 0.4)
    void = solve(k)["flux"]["0hi"]
    assert solve(unit * np.maximum(k, solid))["flux"]["0hi"] == pytest.approx(unit * void, rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("shape", "ranks", "flags"),
    [
        ((37, 40, 41), 5, []),
        ((301, 150), 7, []),
        ((45, 30, 31), 4, ["--bc", "0=periodic", "--bc", "1lo=dirichlet:1", "--bc", "1hi=dirichlet:0"]),
        ((6, 130, 131), 3, ["--bc", "all=periodic", "--bc", "1lo=dirichlet:1", "--bc", "1hi=dirichlet:0"]),
        ((11, 90, 91), 5, ["--bc", "all=periodic", "--bc", "2lo=dirichlet:1", "--bc", "2hi=dirichlet:0"]),
    ],
)
def test_levels_that_are_spread_over_ranks_give_the_same_bits(shape, ranks, flags):
    k = pores(shape, 0.7) * np.exp(3 * smooth_noise(shape)[::-1])
    alone, field = solve(k, *flags), load("out.h5")
    for where in {}, {"strict": True}:
        assert solve(k, *flags, ranks=ranks, **where)["flux"] == alone["flux"]
        assert_same(load("out.h5"), field)


def test_only_small_levels_are_gathered():
    solve(pores((64, 64, 64), 0.5), "--iters", 0)
    said = call("solve", "u.h5", "--coef", "k.h5", *THROUGH, "--iters", 1, "-O", "-v", ranks=6).stderr
    gathered = [int(nodes) for nodes in re.findall(r"level \d+: (\d+) nodes.*on every rank", said)]
    assert 0 < max(gathered) <= 64**3 / 6 / 64


def test_levels_that_outgrow_the_plan_are_refused():
    k = np.zeros((64, 64, 64))
    k[:, ::2, ::2] = k[:, 1::2, 1::2] = 1  # channels that never touch, so a level only halves
    k = np.maximum(k, 1e-6)
    save("k.h5", k)
    words = ["solve", "k.h5", "--coef", "k.h5", *THROUGH]
    refused(*words, "--memory", 80 * k.size, says=["shrink slowly", "--memory"])
