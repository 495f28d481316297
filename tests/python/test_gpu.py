"""Sharing GPU memory with CuPy, PyTorch and JAX."""

import contextlib
import gc
import importlib
import importlib.util
import math
import os

import cgdist
import numpy as np
import pytest
from support import assert_same, missing, random

pytestmark = pytest.mark.gpu


def library(name):
    if os.environ["CGDIST_TEST_DEVICE"] != "gpu" or not importlib.util.find_spec(name):
        missing("gpu-python", f"needs a GPU, CGDIST_TEST_DEVICE=gpu and the module {name}")
    return importlib.import_module(name)


class CuPy:
    def __init__(self):
        self.module = cupy = library("cupy")
        self.upload, self.download, self.take = cupy.asarray, cupy.asnumpy, cupy.from_dlpack
        self.spin = cupy.RawKernel(
            'extern "C" __global__ void f() { for (long t = clock64(); clock64() < t + 100000000;); }', "f"
        )

    def address(self, x):
        return x.data.ptr

    def on_new_stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def dawdle(self):
        self.spin((1,), (1,), ())


class PyTorch:
    def __init__(self):
        self.module = library("torch")
        self.take = self.module.from_dlpack

    def upload(self, x):
        return self.module.from_numpy(x).cuda()

    def download(self, x):
        return x.cpu().numpy()

    def address(self, x):
        return x.data_ptr()

    def on_new_stream(self):
        return self.module.cuda.stream(self.module.cuda.Stream())

    def dawdle(self):
        self.module.cuda._sleep(100_000_000)


class Jax:
    def __init__(self):
        jax = library("jax")
        self.upload, self.download, self.take = jax.numpy.asarray, np.asarray, jax.numpy.from_dlpack

    def address(self, x):
        return x.unsafe_buffer_pointer()


@pytest.mark.parametrize("kind", [CuPy, PyTorch, Jax])
def test_no_copy_in_or_out(kind):
    lib, values = kind(), random((96, 64), "f4")
    x = lib.upload(values)
    a = cgdist.asarray(x)
    assert lib.address(lib.take(a)) == lib.address(x)
    del x
    gc.collect()
    lib.upload(values * 0)  # would take the memory, if it were free
    with cgdist.Context(device="cpu"):
        expected = np.asarray(cgdist.jacobi(cgdist.matmul(values, values.T) - 1, iters=9))
        with pytest.raises(cgdist.Error, match="on the CPU"):
            cgdist.asarray(lib.upload(values))
    u = cgdist.jacobi(a @ a.T - 1, iters=9)
    out = lib.take(u)
    assert lib.address(out) == u.slab.__cuda_array_interface__["data"][0]
    del u
    cgdist.jacobi(a @ a.T, iters=1)
    assert_same(lib.download(out), expected)
    assert_same(lib.download(lib.take(a[::-1])), values[::-1])


@pytest.mark.parametrize("kind", [CuPy, PyTorch, Jax])
def test_other_layouts_and_types(kind):
    lib, values = kind(), abs(random((33, 50), "f4")) * 20
    for dtype, working in ("f4", "f4"), ("f2", "f4"), ("u1", "i4"), ("i2", "i4"), ("?", "i4"):
        x, expected = lib.upload(values.astype(dtype)), values.astype(dtype).astype(working)
        for view in (lambda y: y.T), (lambda y: y[1:, ::3]), (lambda y: y.reshape(-1)[1:]):
            assert_same(np.asarray(cgdist.asarray(view(x)) * 1), view(expected))
    with pytest.raises(cgdist.Error, match="complex"):
        cgdist.asarray(lib.upload(values.astype("c8")))


def test_bfloat16_and_gradients():
    torch = library("torch")
    x = torch.randn(40, 7, device="cuda").bfloat16()
    assert_same(np.asarray(cgdist.asarray(x)), x.float().cpu().numpy())
    with pytest.raises(cgdist.Error, match="detach"):
        cgdist.asarray(torch.ones(3, device="cuda", requires_grad=True))


@pytest.mark.parametrize("kind", [CuPy, PyTorch])
def test_work_on_another_stream_is_waited_for(kind):
    lib = kind()
    with lib.on_new_stream():
        x = lib.upload(np.zeros((64, 64)))
        a = cgdist.asarray(x)
        calls = [lambda: a.max(), lambda: (a + 0).max(), lambda: np.asarray(a).max(), lambda: cgdist.asarray(x.T).max()]
        calls += [lambda: math.sqrt((a @ a).max() / 64), lambda: cgdist.jacobi(a, iters=2).max()]
        for call in calls:  # a first use may wait for the whole device, as it takes memory or loads code
            x += 0
            call()
        for count, call in enumerate(calls, 1):
            lib.dawdle()
            x += 1
            assert call() == count


@pytest.mark.parametrize("kind", [CuPy, PyTorch])
def test_memory_is_not_used_again_while_a_consumer_reads_it(kind):
    lib = kind()
    with lib.on_new_stream():
        for _ in range(2):
            y = lib.take(cgdist.ones((64, 64)) + 1)
            lib.dawdle()
            z = y * 1
            del y
            (cgdist.ones((64, 64)) + 7).compute()
            assert (lib.download(z) == 2).all()


def test_arrays_larger_than_one_launch_takes():
    cupy = library("cupy")
    x = cupy.ones((2**29 // 999 + 7, 999), "f4")
    x[-1, -1] = 3
    a = cgdist.asarray(x)
    assert (a.sum(), (a + 1).sum(), a.sum(axis=0)[-1].item()) == (x.size + 2, 2 * x.size + 2, len(x) + 2)


def test_the_callers_current_context_stays(context):
    cupy = library("cupy")
    driver, a = cupy.cuda.driver, cgdist.asarray(cupy.ones(100))
    ours = driver.ctxGetCurrent()
    other = driver.ctxCreate(context.gpu)
    with contextlib.ExitStack() as stack:
        stack.callback(driver.ctxSetCurrent, ours)
        stack.callback(driver.ctxDestroy, other)
        assert (cgdist.ones(100) * 2).sum() == 200
        assert driver.ctxGetCurrent() == other != ours
    assert a.sum() == 100


def test_many_calls_use_the_same_device_memory_until_it_is_trimmed(context):
    """By the addresses, since the card's free memory also moves with other processes."""
    cupy = library("cupy")
    x, addresses = cupy.ones((64, 64)), set()
    for _ in range(300):
        a = cgdist.asarray(x)
        u = cgdist.jacobi(cgdist.matmul(a, a.T, check="off") + 1, iters=1, check="off")
        addresses.add(cupy.from_dlpack(u).data.ptr)
    assert len(addresses) < 10
    del a, u
    context.trim()
    kinds = {cupy.cuda.runtime.pointerGetAttributes(address).type for address in addresses}
    assert kinds == {0}, "the memory is still the device's"
