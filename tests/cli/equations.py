"""The documented equations as a sparse matrix, in the user's units, and random problems that have every term."""

import dataclasses

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg
from support import save


def harmonic(a, b):
    return 2 * a * b / np.where(a + b > 0, a + b, 1)


@dataclasses.dataclass
class Problem:
    u: np.ndarray
    faces: list  # for each axis and side: ("dirichlet", V), ("neumann", G), ("robin", H, V) or ("periodic",)
    spacing: tuple
    grid: str = "cell"
    f: object = 0.0
    coef: object = None
    along: dict = dataclasses.field(default_factory=dict)
    sigma: object = None
    fixed: object = None

    def words(self):
        def named(name, value):
            return value if np.isscalar(value) else save(f"{name}.h5", value)

        words = [named("u", self.u), "--grid", self.grid, "--spacing", ",".join(map(str, self.spacing))]
        for flag, value in {"rhs": self.f, "coef": self.coef, "absorb": self.sigma, "fixed": self.fixed}.items():
            words += [] if value is None else [f"--{flag}", named(flag, value)]
        for axis, k in self.along.items():
            words += ["--coef-along", f"{axis}={named(f'k{axis}', k)}"]
        for axis, ends in enumerate(self.faces):
            for side, (kind, *numbers) in zip(("lo", "hi"), ends):
                words += ["--bc", f"{axis}{side}={kind}" + (":" + ",".join(map(str, numbers)) if numbers else "")]
        return words

    def k(self, axis):
        return np.broadcast_to(self.along.get(axis, 1.0 if self.coef is None else self.coef), self.u.shape) * 1.0

    def width(self, axis):
        width = np.full(self.u.shape, self.spacing[axis])
        if self.grid == "node" and self.faces[axis][0][0] != "periodic":
            np.moveaxis(width, axis, 0)[[0, -1]] /= 2
        return width

    def assemble(self):
        """Sets `matrix` and `load`, so that load - matrix u is the flow into each cell, and what belongs to them."""
        axes, number = range(self.u.ndim), np.arange(self.u.size).reshape(self.u.shape)
        self.volume = np.prod([self.width(a) for a in axes], axis=0)
        self.void = np.all([self.k(a) == 0 for a in axes], axis=0)
        electrode = np.zeros_like(self.void) if self.fixed is None else self.fixed != 0
        self.start, held = self.u.astype("f8"), electrode.copy()
        ground, load = (self.sigma if self.sigma is not None else 0) * self.volume, self.f * self.volume
        links = scipy.sparse.csr_matrix((self.u.size,) * 2)
        self.onward, self.contacts = [], {}
        for a in axes:
            k, area, h = self.k(a), self.volume / self.width(a), self.spacing[a]
            link = harmonic(k, np.roll(k, -1, a)) * area / h
            for side, (kind, *numbers) in enumerate(self.faces[a]):
                end = (slice(None),) * a + (-side,)
                if kind == "periodic":
                    continue
                link[end] *= 1 - side
                if kind == "dirichlet" and self.grid == "node":
                    self.start[end] = np.where((electrode | self.void)[end], self.start[end], numbers[0])
                    held[end] = True
                    continue
                half_cell = 2 * k[end] / h
                transfer = {"neumann": 0, "dirichlet": half_cell}.get(kind, numbers[0])
                transfer = harmonic(transfer, half_cell) / 2 if kind == "robin" and self.grid == "cell" else transfer
                given = numbers[0] if kind == "neumann" else transfer * numbers[-1]
                self.contacts[a, side] = transfer, given
                ground[end] += transfer * area[end]
                load[end] += given * area[end]
            self.onward.append(link)
            links += scipy.sparse.csr_matrix(
                (link.ravel(), (number.ravel(), np.roll(number, -1, a).ravel())), links.shape
            )
        self.links, self.ground, self.load = links + links.T, ground.ravel(), load.ravel()
        self.links.eliminate_zeros()
        self.matrix = (scipy.sparse.diags(self.ground + self.links.sum(axis=1).A1) - self.links).tocsr()
        self.free = (~held & ~self.void).ravel()
        return self

    def loose(self):
        """The free cells of the regions that are not anchored."""
        among = scipy.sparse.diags(1.0 * self.free)
        _, region = scipy.sparse.csgraph.connected_components(among @ self.links @ among > 0)
        tied = self.free & (self.ground + self.links @ ~self.free > 0)
        return self.free & ~np.isin(region, region[tied])

    def solution(self, storage=0.0, past=0.0):
        """With `storage`, that of a time step."""
        storage = (storage * self.volume).ravel()
        free, u = self.free & (~self.loose() | (storage > 0)), self.start.ravel().copy()
        matrix = (self.matrix + scipy.sparse.diags(storage)).tocsr()
        load = self.load + storage * np.ravel(past) - matrix @ np.where(free, 0, u)
        u[free] = scipy.sparse.linalg.spsolve(matrix[free][:, free].tocsc(), load[free])
        return u.reshape(self.u.shape)


def random_problem(seed, constant=False):
    """Its first face is anchored. With `constant`, the transform takes it."""
    rng = np.random.default_rng(seed)
    shape = [(13, 37), (7, 6, 19)][seed % 2]

    def field(zeros):
        return rng.uniform(0.1, 10, shape) * (rng.random(shape) >= zeros)

    def face(axis):
        kinds = [("dirichlet", 3.0), ("neumann", 0), ("robin", 0.7, 5.0)]
        return kinds[rng.integers(2 if constant and axis else 3)]

    faces = [[("periodic",)] * 2 if a and rng.random() < 0.3 else [face(a), face(a)] for a in range(len(shape))]
    faces[0][0] = ("robin", 2.0, 4.0) if seed % 3 else ("dirichlet", 3.0)
    p = Problem(rng.random(shape), faces, (0.5, 0.3, 0.8)[: len(shape)], ["cell", "node"][seed // 2 % 2])
    axis = int(rng.integers(len(shape)))
    if constant:
        p.coef, p.along, p.sigma = 2.0, {axis: [0.1, 7.0, 0.0][seed % 3]}, 0.4
    else:
        p.coef = [field(0.2), 2.0, None][rng.integers(3)]
        p.along = {axis: [field(0.3), 0.0, 5.0][seed % 3], **({0: field(0.3)} if seed % 5 == 0 else {})}
        p.sigma = [field(0.97), 0.3, None][seed // 3 % 3]
        p.fixed = rng.integers(1, 4, shape) * (rng.random(shape) < 0.03) if seed % 4 < 3 else None
    p.f = np.where(p.assemble().loose().reshape(shape), 0, field(0.9))
    return p.assemble()


def stepped(p, capacity, dt, steps):
    """The field after each step, from step 0, by the documented scheme."""

    def implicit(past):
        return p.solution(1.5 * capacity / dt, past)

    y = [p.start]
    for _ in range(3):
        y.append(implicit(y[-1]))
    u = [p.start, (y[1] + y[2]) / 2, y[3]]
    while len(u) <= steps:
        u.append(implicit((4 * u[-1] - u[-2]) / 3))
    return np.array(u[: steps + 1])
