"""Under mpirun, and beside mpi4py."""

import sys
from pathlib import Path

import cgdist
import numpy as np
import pytest
from support import assert_same, need_module, succeed
from test_operations import CASES, inputs

from scripts import DEVICE, run_script


def test_four_ranks_have_the_bits_of_one_and_raise_together():
    succeed("mpirun", "-n", 4, sys.executable, Path(__file__).with_name("on_ranks.py"), DEVICE)
    with np.load("on4.npz") as results:
        for number, (call, _) in enumerate(CASES):
            alone = call({name: cgdist.asarray(values) for name, values in inputs().items()})
            assert_same(results[f"case{number}"], np.asarray(alone))


@pytest.mark.once
@pytest.mark.parametrize("first", ["from mpi4py import MPI", "cgdist.Context(device='cpu')"])
def test_communicators_whoever_starts_mpi(first):
    need_module("mpi4py")
    run_script(
        f"""
        import cgdist
        {first}
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        context = cgdist.Context(world.Split(world.rank % 2), device="cpu")
        assert context.from_slab([world.rank + 1]).sum() == (2 if world.rank == 1 else 4)
        assert world.allreduce(context.ranks) == 5
        """,
        ranks=3,
    )


@pytest.mark.once
def test_a_rank_that_dies_does_not_leave_the_others_waiting():
    done = run_script(
        """
        import cgdist
        with cgdist.Context(device="cpu") as context:
            assert context.rank == 0, "the end of rank 1"
            cgdist.ones(5).sum()
        """,
        ranks=2,
        status=1,
    )
    assert "the end of rank 1" in done.stderr
