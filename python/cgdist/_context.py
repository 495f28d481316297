"""Contexts: which ranks work together, and on what."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import cgdist

from . import _core
from ._errors import ArgumentError, Error, tell
from ._keywords import OF_CONTEXTS, flag_words, options_of

T = TypeVar("T")

_DEFAULTS = ("check", "align", "quiet", "overwrite", "compress")
_default: list[Context] = []
_entered: list[Context] = []  # by the `with` blocks that are open


class Context:
    """A group of ranks and their devices. Arrays belong to the context that made them.

    `comm` is an mpi4py communicator; the default is all ranks. `gpu` insists on one GPU. The keywords `device`,
    `transport`, `memory` and `verbose` are the program's flags. `check`, `align`, `quiet`, `overwrite` and `compress`
    become the defaults of every call, and stay in `defaults`.

    >>> with cgdist.Context(device="cpu", check="off") as context:
    ...     cgdist.asarray([1.0, 2.0]).context is context
    True
    """

    rank: int
    ranks: int
    gpu: int | None

    def __init__(self, comm: Any = None, *, gpu: int | None = None, **keywords: Any) -> None:
        self.defaults = {name: keywords.pop(name) for name in _DEFAULTS if name in keywords}
        words = tuple(map(os.fsencode, ["devices", *flag_words("devices", keywords, str, "Context")]))
        _check_mpi(comm)
        self._comm, self._settings = comm, keywords
        self._variants: dict[str, Context] = {}
        self._handle, self.rank, self.ranks, index, self._stream = _core.create(
            words, comm is not None, 0 if comm is None else comm.py2f(), -1 if gpu is None else gpu, tell
        )
        self.gpu = None if index < 0 else index

    @property
    def device(self) -> str:
        """Either "gpu" or "cpu"."""
        return "cpu" if self.gpu is None else "gpu"

    def __repr__(self) -> str:
        device = "the CPU" if self.gpu is None else f"GPU {self.gpu}"
        return f"<cgdist.Context rank {self.rank} of {self.ranks}, on {device}>"

    def __enter__(self) -> Context:
        _entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.remove(self) if _entered[-1] is not self else _entered.pop()

    def open(self, name: str | os.PathLike[str], **keywords: Any) -> cgdist.Array:
        """`cgdist.open` in this context."""
        return cgdist.open(name, context=self, **keywords)

    def asarray(self, values: Any) -> cgdist.Array:
        """`cgdist.asarray` in this context."""
        return cgdist.asarray(values, context=self)

    def from_slab(self, rows: Any) -> cgdist.Array:
        """`cgdist.from_slab` in this context."""
        return cgdist.from_slab(rows, context=self)

    def trim(self) -> None:
        """Frees the buffers that are kept for later calls, so that another library can have the memory."""
        _core.trim(self._handle)

    def _together(self, step: Callable[[], T]) -> T:
        """Takes a step that may fail on one rank alone, and then raises on all."""
        if self.ranks == 1:
            return step()
        try:
            outcome = step()
        except Exception as problem:
            try:
                _core.agree(self._handle, f"{problem}".encode(errors="replace").replace(b"\0", b" "))
            except Error as agreed:
                raise (ArgumentError if isinstance(problem, ArgumentError) else Error)(*agreed.args) from problem
            raise
        _core.agree(self._handle, None)
        return outcome

    def _variant(self, keywords: dict[str, Any]) -> Context:
        """Takes a context's keywords out of a call's, and gives the context on these ranks that has them."""
        if keywords.keys().isdisjoint(OF_CONTEXTS):
            return self
        asked = {name: keywords.pop(name) for name in OF_CONTEXTS if name in keywords}
        asked = {name: value for name, value in asked.items() if value not in (None, self._settings.get(name))}
        if asked.get("device") in ("auto", self.device):
            del asked["device"]
        if not asked:
            return self
        if repr(asked) not in self._variants:
            self._variants[repr(asked)] = Context(self._comm, **(self._settings | asked), **self.defaults)
        return self._variants[repr(asked)]

    def _with_defaults(self, command: str, keywords: dict[str, Any]) -> dict[str, Any]:
        if not self.defaults:
            return keywords
        known, unused = options_of(command), () if keywords.get("output") else ("overwrite", "compress")
        return {name: value for name, value in self.defaults.items() if name in known and name not in unused} | keywords


def get_context() -> Context:
    """The context of the innermost `with` block, or else the default, which is made on all ranks at its first use.

    >>> cgdist.get_context().ranks
    1
    """
    if not _entered and not _default:
        _default.append(Context())
    return (_entered or _default)[-1]


def set_context(context: Context) -> None:
    """Makes a context the default, as in `cgdist.set_context(cgdist.Context(comm, check="off"))`."""
    if not isinstance(context, Context):
        raise ArgumentError(f"set_context takes a cgdist.Context, not {context!r}")
    _default[:] = [context]


def _check_mpi(comm: Any) -> None:
    """mpi4py may have loaded another MPI than ours, whose communicators would mean nothing to us."""
    theirs = sys.modules.get("mpi4py.MPI")
    if comm is not None and not (theirs and isinstance(comm, theirs.Intracomm) and comm != theirs.COMM_NULL):
        raise ArgumentError(f"comm is an mpi4py intracommunicator that this rank belongs to, not {comm!r}")
    if theirs is None or not theirs.Is_initialized():
        return
    if theirs.Is_finalized():
        raise Error("MPI has been finalized")
    ours, started = _core.mpi_version()
    names = [text.strip("\0 \n").partition("\n")[0] for text in (theirs.Get_library_version(), ours)]
    if (names[0] != names[1] or not started) and (comm is not None or theirs.COMM_WORLD.size > 1):
        raise Error(
            f"mpi4py has loaded one MPI ({names[0]}), and cgdist was built with another ({names[1]}); build both with "
            "the same, as by pip install --force-reinstall --no-binary mpi4py mpi4py"
        )


@atexit.register
def _leave_peers() -> None:
    """A rank that dies of an exception must not wait for the others in MPI_Finalize. The launcher then ends them."""
    if hasattr(sys, "last_value") and not hasattr(sys, "ps1") and "pytest" not in sys.modules:
        _core.abandon_mpi()
