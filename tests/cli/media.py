"""Hard media, and the matrix of the flow through them along axis 0, for tests and benchmarks."""

import numpy as np
from scipy import ndimage, sparse

THROUGH = ["--grid", "cell", "--bc", "all=neumann:0", "--bc", "0lo=dirichlet:1", "--bc", "0hi=dirichlet:0"]


def smooth_noise(shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=shape), 2, mode="wrap")
    return noise / noise.std()


def pores(shape, porosity):
    noise = smooth_noise(shape)
    return 1.0 * (noise < np.quantile(noise, porosity))


def grains(shape, contrast=1e6):
    """Balls that conduct well, too few to touch from face to face."""
    seeds = np.random.default_rng(2).random(shape) < (0.0015 if len(shape) == 3 else 0.0065)
    return np.where(ndimage.distance_transform_edt(~seeds) <= 3.3, contrast, 1)


def layers(shape, barrier=1e-6):
    k = np.ones(shape)
    rows = np.cumsum(np.random.default_rng(3).integers(3, 12, shape[0]))
    k[rows[rows < shape[0] - 1]] = barrier
    return k


def cracks(shape, k_crack):
    """Thin discs at all angles."""
    rng, k = np.random.default_rng(4), np.ones(shape)
    for _ in range(shape[0] // 4):
        centre, normal = rng.random(len(shape)) * shape, rng.normal(size=len(shape))
        offset = [index - at for index, at in zip(np.indices(shape, sparse=True), centre)]
        in_plane = 2 * np.abs(sum(x * n for x, n in zip(offset, normal))) <= np.abs(normal).sum()
        k[in_plane & (sum(x * x for x in offset) < (0.2 * shape[0]) ** 2)] = k_crack
    return k


def extruded(plan, shape):
    return plan if len(shape) == 2 else np.dstack([plan] * shape[2])


def folded(shape):
    """One channel that crosses the sample again and again."""
    plan = np.ones(shape[:2])
    plan[4:-1:10, :-4] = plan[9:-1:10, 4:] = 0
    return extruded(plan, shape)


def maze(shape):
    """Passages two cells wide along a random tree, so there is one way through."""
    rooms = np.arange((shape[0] // 3) * (shape[1] // 3)).reshape(shape[0] // 3, -1)
    pairs = np.hstack([[rooms[:-1].ravel(), rooms[1:].ravel()], [rooms[:, :-1].ravel(), rooms[:, 1:].ravel()]])
    doors = sparse.coo_matrix((1 + np.random.default_rng(5).random(pairs.shape[1]), pairs), (rooms.size,) * 2)
    plan = np.zeros(shape[:2])
    for ends in zip(*sparse.csgraph.minimum_spanning_tree(doors).nonzero()):
        (top, bottom), (left, right) = np.sort(np.divmod(ends, rooms.shape[1]))
        plan[3 * top + 1 : 3 * bottom + 3, 3 * left + 1 : 3 * right + 3] = 1
    plan[0, 1:3] = plan[3 * rooms.shape[0] :, 3 * rooms.shape[1] - 2 : 3 * rooms.shape[1]] = 1
    plan[-1, : 3 * rooms.shape[1] - 2] = 0
    return extruded(plan, shape)


MEDIA = {
    "pores 50%": lambda shape: pores(shape, 0.5),
    "pores 30%": lambda shape: pores(shape, 0.3),
    "pores 20%": lambda shape: pores(shape, 0.2),
    "pores 18%": lambda shape: pores(shape, 0.18),
    "blobs of 1e6": lambda shape: 1 + (1e6 - 1) * pores(shape, 0.2),
    "grains of 1e6": grains,
    "log-normal": lambda shape: np.exp(3 * smooth_noise(shape)),
    "layers of 1e-6": layers,
    "open cracks": lambda shape: cracks(shape, 1e5),
    "sealed cracks": lambda shape: cracks(shape, 1e-6),
    "folded channel": folded,
    "maze": maze,
}


def flow_system(k, spacing=None):
    """For the cells that lie on a way through: the links between them, and their conductances to the two faces."""
    spacing = np.array(spacing or [1.0] * k.ndim)
    labels, _ = ndimage.label(k)
    through = np.isin(labels, np.intersect1d(labels[0], labels[-1])) & (k > 0)
    number = np.cumsum(through).reshape(k.shape) - 1
    size, weights = through.sum(), spacing.prod() / spacing**2
    links = sparse.csr_matrix((size, size))
    for axis in range(k.ndim):
        low, high = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        both = through[low] & through[high]
        conductance = 2 * weights[axis] / (1 / k[low][both] + 1 / k[high][both])
        links += sparse.csr_matrix((conductance, (number[low][both], number[high][both])), (size, size))
    inlet, outlet = np.zeros((2, size))
    for contact, row in (inlet, 0), (outlet, -1):
        contact[number[row][through[row]]] = 2 * weights[0] * k[row][through[row]]
    return links + links.T, inlet, outlet


def matrix_of(links, inlet, outlet):
    """A, where A u = inlet."""
    return (sparse.diags(links.sum(axis=1).A1 + inlet + outlet) - links).tocsr()
