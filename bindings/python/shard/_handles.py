"""The life of the library's objects, on one rank and on many.

Destroying an object is collective, and garbage collection is not. So with a communicator, a collected handle stays on
its team's list, until a later collective call finds that every rank has lost it.
"""

import logging
import operator
import re
import sys
import weakref
from functools import cache
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _native
from ._types import Comm

if TYPE_CHECKING:
    from ._native import Capsule

LOG = logging.getLogger("shard")
LOG_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)  # in the order of shard_log_level
AUTO, CPU, GPU = range(3)  # as in shard_backend


class Team:
    """The open handles of one communicator, in the order of their making, which all ranks share."""

    def __init__(self) -> None:
        self.members: dict[Capsule, weakref.ref[Handle]] = {}

    def close_the_lost(self) -> None:
        """Collective."""
        capsules = list(self.members)
        is_lost = np.array([self.members[capsule]() is None for capsule in capsules], np.int32)
        if capsules:
            _native.least_of_all_ranks(capsules[-1], is_lost)
        for index in np.flatnonzero(is_lost):
            del self.members[capsules[index]]
            _native.close_handle(capsules[index])


@cache
def require_same_mpi() -> None:
    versions = sys.modules["mpi4py.MPI"].Get_library_version(), _native.mpi_library()
    theirs, ours = (" ".join(text.replace("\0", " ").split()) for text in versions)
    if theirs != ours:
        raise RuntimeError(f"mpi4py and Shard must be built with one MPI, but have {theirs:.60} and {ours:.60}")


@cache
def team_key() -> int:
    """Of the attribute in which a communicator keeps its team. Freeing a communicator is collective too."""
    mpi = sys.modules["mpi4py.MPI"]

    def forget(_comm: Comm, _key: int, team: Team) -> None:
        if not mpi.Is_finalized():
            team.close_the_lost()

    return int(mpi.Comm.Create_keyval(delete_fn=forget))


def team_of(comm: Comm) -> Team:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be a communicator of mpi4py, not {type(comm).__name__}")
    require_same_mpi()
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise ValueError("comm is used before the start of MPI or after its end")
    if comm == mpi.COMM_NULL or comm.Is_inter():
        raise ValueError("comm must be an intracommunicator that this rank is in")
    team: Team | None = comm.Get_attr(team_key())
    if team is None:
        team = Team()
        comm.Set_attr(team_key(), team)
    return team


class Together:
    """Wraps the checks before a collective call, so that an exception on one rank is raised on all."""

    __slots__ = ("capsule",)

    def __init__(self, capsule: "Capsule | None") -> None:
        self.capsule = capsule

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        if self.capsule is not None and isinstance(error, Exception):
            _native.refuse(self.capsule, error, str(error).encode(errors="replace").replace(b"\0", b"").decode())


class Handle:
    """One of the library's objects. `team` is None for a process alone."""

    __slots__ = ("__weakref__", "capsule", "team", "together")

    def __init__(self, capsule: "Capsule", team: Team | None) -> None:
        self.capsule = capsule
        self.team = team
        self.together = Together(capsule if team else None)
        if team:
            team.members[capsule] = weakref.ref(self)
            team.close_the_lost()

    def sibling(self, capsule: "Capsule") -> "Handle":
        """Collective."""
        return Handle(capsule, self.team)

    def all_ranks_have(self, flags: list[bool]) -> bool:
        """Collective. Whether these are the same on all ranks."""
        if not self.team:
            return True
        both = np.array([*flags, *(not flag for flag in flags)], np.int32)
        _native.least_of_all_ranks(self.capsule, both)
        return bool(both.sum() == len(flags))

    def close(self) -> None:
        """Collective."""
        _native.close_handle(self.capsule)
        if self.team:
            self.team.members.pop(self.capsule, None)

    def __reduce__(self) -> Any:
        raise TypeError("Shard's matrices and solvers cannot be copied or pickled: use the matrix's tocsr()")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def write_log(level: int, line: bytes) -> None:
    LOG.log(LOG_LEVELS[level], "%s", line.decode(errors="replace"))


def placement(device: str | None, threads: int | None) -> tuple[int, int, int]:
    """The back end, the GPU and the threads, as a context's options have them."""
    if threads is not None and not 0 < operator.index(threads) < 2**31:
        raise ValueError(f"threads must be 1 or more, not {threads}")
    if device is None:
        return AUTO, -1, threads or 0
    named = re.fullmatch(r"cpu|gpu(?::(\d{1,6}))?", str(device))
    if not named:
        raise ValueError(f"device must be 'cpu', 'gpu' or 'gpu:N', not {device!r}")
    return CPU if device == "cpu" else GPU, int(named[1] or -1), threads or 0


def open_session(comm: Comm | None, device: str | None, threads: int | None) -> Handle:
    """Collective. The objects that are made on a session outlive it."""
    team, ranks = None, None
    if comm is not None:
        team = team_of(comm)
        team, ranks = (team, comm.py2f()) if comm.Get_size() > 1 else (None, None)
    level = sum(LOG.isEnabledFor(level) for level in LOG_LEVELS[1:])
    try:
        place = placement(device, threads)
    except (TypeError, ValueError):  # of which the other ranks can be told only through a session
        with Handle(_native.open_session(ranks, CPU, -1, 0, write_log, level), team) as session, session.together:
            raise
    return Handle(_native.open_session(ranks, *place, write_log, level), team)
