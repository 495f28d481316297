"""The solvers against known solutions, and against a direct solve of the documented equations."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg
from support import assert_same, call, load, random, refused, result, run, save


def solve(*args, method="solve", **keywords):
    report = run(method, *args, "-o", "out.h5", "-O", **keywords)
    return load("out.h5"), report


def plate(*shape):
    u = np.zeros(shape)
    u[0] = 1
    return save("u.h5", u)


def bcs(*faces):
    return [word for face in faces for word in ("--bc", face)]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("env", [{}, {"CGDIST_CPU_ISA": "base"}])
def test_sweeps_follow_the_documented_order(dtype, env):
    u, f = random((30, 2200), dtype), random((30, 2200), dtype, 1)
    words = [save("u.h5", u), "--rhs", save("f.h5", f), "--spacing", 0.5, "--iters", 21]
    parity = np.indices(u.shape).sum(axis=0)[1:-1, 1:-1] % 2
    for method, colours in {"jacobi": [parity >= 0], "gauss-seidel": [parity == 0, parity == 1]}.items():
        v = u.copy()
        for colour in colours * 21:
            mean = (((v[:-2, 1:-1] + v[1:-1, :-2]) + (v[2:, 1:-1] + v[1:-1, 2:])) + f[1:-1, 1:-1] / 4) / 4
            v[1:-1, 1:-1][colour] = mean[colour]
        assert_same(result(method, *words, env=env), v)


def test_damped_sweeps_in_3d():
    u = random((7, 1, 8, 9))
    actual = result("jacobi", save("u.h5", u), "--iters", 5, "--omega", 0.8, "--rhs", 2, ranks=3)
    v, inner = u[:, 0], (slice(1, -1),) * 3
    for _ in range(5):
        around = sum(np.roll(v, step, axis) for axis in range(3) for step in (-1, 1))
        v[inner] += 0.8 * ((around + 2) / 6 - v)[inner]
    np.testing.assert_allclose(actual, u, rtol=0, atol=1e-15)


@pytest.mark.parametrize("ranks", [1, 2, 3, 5, 7])
def test_reference_values_to_second_order(ranks):
    errors = []
    for n in (17, 33):
        hot, _ = solve(plate(n, n), "--rtol", 1e-11, "--check", "sample", method="jacobi", ranks=ranks)
        heated, _ = solve(
            save("z.h5", np.zeros((n, n))),
            "--rhs",
            1,
            "--spacing",
            1 / (n - 1),
            "--rtol",
            1e-11,
            method="jacobi",
            ranks=ranks,
        )
        assert hot[n // 2, n // 2] == pytest.approx(0.25, abs=1e-8)
        errors.append([hot[n // 4, n // 2] - 0.5405292183, heated[n // 2, n // 2] - 0.0736713533])
    assert np.divide(*errors) == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize(
    ("method", "flags"), [("solve", ["--method", "multigrid"]), ("gauss-seidel", ["--omega", "auto"])]
)
def test_reference_values_in_a_cube(method, flags):
    assert solve(plate(17, 17, 17), "--rtol", 1e-10, *flags, method=method)[0][8, 8, 8] == pytest.approx(
        1 / 6, abs=1e-8
    )
    u, report = solve(
        save("z.h5", np.zeros((33,) * 3)), "--rhs", 1, "--spacing", 1 / 32, "--rtol", 1e-9, *flags, method=method
    )
    assert u[16, 16, 16] == pytest.approx(0.0562128298, rel=2e-3)
    assert sum(report["flux"].values()) == pytest.approx(1, rel=1e-7) and report["iterations"] < 200


@pytest.mark.parametrize(
    ("pattern", "expected"), [("series", 200 / 101), ("parallel", 50.5), ("checkerboard", 1.99906)]
)
def test_effective_conductivity(pattern, expected):
    i, j = np.indices((256, 256)) // 128
    k = {"series": 1 + 99 * i, "parallel": 1 + 99 * j, "checkerboard": 1 + 3 * (i ^ j)}[pattern]
    _, report = solve(
        save("z.h5", 0.0 * k),
        "--coef",
        save("k.h5", k),
        "--grid",
        "cell",
        "--spacing",
        1 / 256,
        "--rtol",
        1e-11,
        *bcs("all=neumann:0", "0lo=dirichlet:1", "0hi=dirichlet:0"),
    )
    assert report["flux"]["0hi"] == pytest.approx(expected, rel=3e-6) == -report["flux"]["0lo"]


@pytest.mark.parametrize("grid", ["node", "cell"])
@pytest.mark.parametrize("kind", ["dirichlet:1", "neumann:2", "robin:4,1.5", "periodic"])
def test_each_boundary_is_second_order(grid, kind):
    """u = 1 + a function of x that is 0 at both ends with outward slopes of 2, bent along a periodic y."""
    errors = []
    for n in (32, 64):
        ends = grid == "node" and kind != "periodic"
        x, y = np.meshgrid(
            (np.arange(n + ends) + 0.5 * (grid == "cell")) / n, np.arange(2 * n) / (2 * n), indexing="ij"
        )
        bump, wave = np.sin(np.pi * x) ** 2, np.cos(2 * np.pi * y)
        line = 0 * x if kind == "periodic" else -2 / np.pi * np.sin(np.pi * x)
        exact, f = 1 + line + bump * wave, np.pi**2 * (line + (4 * bump - 2 * np.cos(2 * np.pi * x)) * wave)
        anchor = ["0lo=dirichlet:1"] if kind == "neumann:2" else []
        u, _ = solve(
            save("z.h5", 0 * x),
            "--rhs",
            save("f.h5", f),
            "--grid",
            grid,
            "--spacing",
            f"{1 / n},{0.5 / n}",
            *bcs("1=periodic", f"0={kind}", *anchor),
            "--rtol",
            1e-10,
        )
        errors.append(np.abs(u - exact + (exact.mean() if kind == "periodic" else 0)).max())
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.08)


def direct(u, f, k, fixed, faces, h, cells):
    """The finite-volume system, solved by SciPy. Gives the field, and the number of regions that are not anchored."""
    u, number, held = u.copy(), np.arange(u.size).reshape(u.shape), fixed != 0
    widths = np.stack([np.full(u.shape, step) for step in h])
    for (axis, end), (kind, *values) in faces.items():
        layer = (slice(None),) * axis + (end,)
        widths[axis][layer] *= 1 if cells or kind == "periodic" else 0.5
        if kind == "dirichlet" and not cells:
            u[layer] = np.where((fixed[layer] == 0) & (k[layer] > 0), values[0], u[layer])
            held[layer] = True
    volume, links = widths.prod(axis=0), scipy.sparse.csr_matrix((u.size, u.size))
    for axis in range(u.ndim):
        beside = np.roll(k, -1, axis)
        link = 2 * k * beside / np.maximum(k + beside, 1e-300) * volume / widths[axis] / h[axis]
        link[(slice(None),) * axis + (-1,)] *= faces[axis, 0][0] == "periodic"
        links += scipy.sparse.csr_matrix(
            (link.ravel(), (number.ravel(), np.roll(number, -1, axis).ravel())), links.shape
        )
    links, ground, b = links + links.T, np.zeros(u.shape), f * volume
    for (axis, end), (kind, *values) in faces.items():
        layer = (slice(None),) * axis + (end,)
        area, half = (volume / widths[axis])[layer], h[axis] / 2 / np.maximum(k[layer], 1e-300) * cells
        if kind == "neumann":
            b[layer] += values[0] * area
        elif kind == "robin" or (kind == "dirichlet" and cells):
            conductance = area / (half + (1 / values[0] if kind == "robin" else 0))
            ground[layer] += conductance
            b[layer] += conductance * values[-1]
    free, u, ground = (~held & (k > 0)).ravel(), u.ravel(), ground.ravel()
    links.eliminate_zeros()
    count, region = scipy.sparse.csgraph.connected_components(links[free][:, free])
    anchored = np.bincount(region, (ground + links @ ~free)[free], count) > 0
    free[free] = anchored[region]
    matrix = (scipy.sparse.diags(ground + links @ np.ones(u.size)) - links).tocsr()
    u[free] = scipy.sparse.linalg.spsolve(matrix[free][:, free].tocsc(), (b.ravel() - matrix @ (u * ~free))[free])
    return u.reshape(k.shape), count - anchored.sum()


@pytest.mark.parametrize("seed", range(18))
def test_random_problems_agree_with_a_direct_solve(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(6, 14, 3) if seed % 2 else rng.integers(15, 40, 2))
    cells, voids, method = (
        seed % 4 < 2,
        seed % 3 == 0,
        {1: "gauss-seidel", 8: "jacobi", 14: "gauss-seidel"}.get(seed, "solve"),
    )
    k = np.where(rng.random(shape) < 0.3, 1e6 if seed % 5 == 0 else 7, 1) * (
        rng.random(shape) > (0.35 + 0.25 * (seed % 2)) * voids
    )
    u, f, fixed, h = (
        rng.random(shape),
        rng.standard_normal(shape) * (not voids),
        rng.random(shape) < 0.02,
        rng.uniform(0.5, 2, len(shape)),
    )
    faces = {}
    for axis in range(len(shape)):
        kinds = [
            ("dirichlet", rng.random()),
            ("neumann", rng.random() * (not voids)),
            ("robin", rng.random(), rng.random()),
        ]
        periodic = rng.random() < 0.3
        faces |= {(axis, end): ("periodic",) if periodic else kinds[rng.integers(3)] for end in (0, -1)}
    flags = bcs(
        *(
            f"{axis}{'hi' if end else 'lo'}={kind}:{','.join(map(str, values))}".rstrip(":")
            for (axis, end), (kind, *values) in faces.items()
        )
    )
    actual, report = solve(
        save("u.h5", u),
        "--rhs",
        save("f.h5", f),
        "--coef",
        save("k.h5", k),
        "--fixed",
        save("m.h5", fixed),
        *flags,
        "--grid",
        "cell" if cells else "node",
        "--spacing",
        ",".join(map(str, h)),
        "--rtol",
        1e-13,
        method=method,
        ranks=[1, 3, 5][seed // 3 % 3],
    )
    expected, unanchored = direct(u, f, k, fixed, faces, h, cells)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-6 if seed % 5 == 0 else 1e-9)
    assert report["unanchored_regions"] == unanchored
    if cells:
        assert sum(report["flux"].values()) == pytest.approx((f * ~fixed).sum() * h.prod(), abs=1e-10 * k.max())


def test_the_flow_of_a_linear_field_is_exact_through_every_face():
    x, y = np.indices((9, 17)) * [[[0.5]], [[0.25]]]
    _, report = solve(save("u.h5", 3 * x + 5 * y), "--spacing", "0.5,0.25")
    assert report["flux"] == pytest.approx({"0lo": 12, "0hi": -12, "1lo": 20, "1hi": -20, "fixed": 0})


@pytest.mark.parametrize(
    ("method", "flags"), [("solve", ["--method", "multigrid"]), ("gauss-seidel", ["--omega", "auto"]), ("jacobi", [])]
)
def test_an_offset_changes_nothing(method, flags):
    n, fields, counts = 129 if method != "jacobi" else 33, [], []
    for offset in (0, 300):
        u, report = solve(
            save("u.h5", np.full((n, n), float(offset))),
            *bcs(f"0lo=dirichlet:{offset + 1}", f"1hi=robin:0.1,{offset}"),
            *flags,
            method=method,
        )
        fields.append(u - offset)
        counts.append(report["iterations"])
    assert abs(counts[0] - counts[1]) <= 1
    np.testing.assert_allclose(*fields, rtol=0, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_very_small_and_very_large_fields(scale):
    u, report = solve(save("z.h5", np.zeros((33, 33))), *bcs(f"0lo=dirichlet:{scale}"), "--method", "multigrid")
    assert u[16, 16] / scale == pytest.approx(0.25, abs=1e-7) and 3 < report["iterations"] < 12


def inclusions(n):
    rng, (y, x), k = np.random.default_rng(1), np.indices((n, n)), np.ones((n, n))
    for cy, cx, radius in zip(rng.integers(0, n, 60), rng.integers(0, n, 60), rng.integers(3, 16, 60)):
        k[(y - cy) ** 2 + (x - cx) ** 2 < radius**2] = 100
    return k


@pytest.mark.large
@pytest.mark.parametrize(
    ("shape", "kind", "most"),
    [
        *[
            (shape, "plain", 15)
            for shape in [(100, 100), (1021, 509), (2048, 2048), (4000, 60), (50, 50, 50), (127, 131, 113)]
        ],
        ((513, 513), "electrodes", 40),
        ((513, 513), "1,10", 40),
        ((64, 64, 64), "10,1,1", 40),
        ((400, 400), "inclusions", 80),
        ((128, 128, 128), "porous", 100),
    ],
)
def test_iteration_counts(shape, kind, most):
    u, flags = np.zeros(shape), ["--rhs", 1]
    if kind == "electrodes":
        u[171, 100:400], u[343, 100:400], u[77, 77] = 1, -1, 2
        flags = ["--fixed", "u.h5", *bcs("all=neumann:0")]
    elif kind == "inclusions":
        flags += ["--coef", save("k.h5", inclusions(shape[0]))]
    elif kind == "porous":
        flags = [
            "--coef",
            save("k.h5", random(shape) > 0),
            "--grid",
            "cell",
            *bcs("all=neumann:0", "0lo=dirichlet:1", "0hi=dirichlet:0"),
        ]
    elif kind != "plain":
        flags += ["--spacing", kind]
    report = solve(save("u.h5", u), *flags, "--method", "multigrid", "--check", "sample")[1]
    assert report["iterations"] <= most and report["residual"] <= 1e-8


@pytest.mark.parametrize(
    ("method", "flags"), [("solve", []), ("gauss-seidel", ["--omega", 1.9]), ("jacobi", ["--omega", 0.8])]
)
def test_with_nothing_anchored_each_region_gets_mean_zero(method, flags):
    k, f = np.ones((15, 13)), np.zeros((15, 13))
    k[:, [0, 6]], f[1, 2], f[8, 4], f[3, 9], f[14, 12] = 0, 1, -1, 2, -2
    words = [save("u.h5", 5 + random(k.shape)), "--coef", save("k.h5", k), *bcs("all=periodic"), *flags, "--rhs"]
    u, report = solve(*words, save("f.h5", f), method=method, ranks=4)
    assert report["unanchored_regions"] == 2 and (u[:, 6] == load("u.h5", "a")[:, 6]).all()
    assert [u[:, 1:6].mean(), u[:, 7:].mean()] == pytest.approx([0, 0], abs=1e-14) and u[1, 2] > u[8, 4]
    f[1, 2], f[3, 9] = 2, 1
    refused(method, *words, save("f.h5", f), ranks=4, says="balance")


def test_jacobi_notices_its_stall():
    source = save("f.h5", np.eye(8) - np.eye(8)[::-1])  # without one, the answer is 0 at once
    done = call("jacobi", save("u.h5", random((8, 8))), "--rhs", source, *bcs("all=periodic"), "--json", status=3)
    assert "--omega 0.8" in done.stderr and '"iterations": 1000000' not in done.stdout


def test_runs_that_do_not_converge_still_write():
    done = call("jacobi", plate(513, 513), "--max-iter", 5, status=3)
    assert "on a grid this large" in done.stderr and "cgdist solve" in done.stderr
    assert load("u.jacobi.h5")[5, 256] > 0 == load("u.jacobi.h5")[6, 256]
    for method, flags in [
        ("solve", ["--rtol", 1e-30, "--method", "multigrid"]),
        ("jacobi", ["--rtol", 1e-30]),
        ("gauss-seidel", ["--rtol", 1e-30, "--omega", 1.8]),
        ("jacobi", ["--dtype", "f32", "--rtol", 1e-12]),
    ]:
        report = solve(plate(21, 21), *flags, method=method, status=3)[1]
        assert (report["stop_reason"], report["converged"]) == ("precision", False)


def test_a_solved_problem_takes_no_iterations():
    for method in ("jacobi", "solve"):
        report = solve(save("u.h5", np.full((9, 9), 0.1, "f4")), method=method)[1]
        assert (report["iterations"], report["residual"], report["dtype"]) == (0, 0, "f64")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("nan.h5", "[3, 4]"),
        ("u.h5 --rhs nan.h5", "[3, 4]"),
        ("u.h5 --coef nan.h5", "[3, 4]"),
        ("u.h5 --fixed nan.h5", "[3, 4]"),
        ("u.h5 --coef negative.h5", "not negative"),
        ("u.h5 --rhs inf", "--rhs"),
        ("u.h5 --spacing 0", "positive"),
        ("u.h5 --spacing 1,-1", "positive"),
        ("u.h5 --spacing 1,2,3", "2 axes"),
        ("u.h5 --bc 0lo=periodic", "only one end"),
        ("u.h5 --bc 2=periodic", "axis 2"),
        ("u.h5 --bc 0=neumann", "cannot read"),
        ("u.h5 --bc 0=robin:-1,0", "negative"),
        ("u.h5 --grid cell", "every face"),
        ("u.h5 --bc all=neumann:1", "balance"),
        ("u.h5 --coef pore.h5 --rhs 1", "sealed"),
        ("line.h5", "2D or 3D"),
        ("huge.h5 --iters 4", "not finite"),
    ],
)
def test_bad_problems(words, says):
    ones = np.ones((7, 8))
    bad, pore = ones.copy(), np.pad(np.pad(np.ones((1, 2)), 1), 2, constant_values=1)
    bad[3, 4] = np.nan
    for name, values in {
        "u": ones,
        "nan": bad,
        "negative": -ones,
        "pore": pore,
        "line": np.ones((1, 9)),
        "huge": ones * 1.7e308,
    }.items():
        save(f"{name}.h5", values)
    refused("jacobi", *words.split(), says=says)
