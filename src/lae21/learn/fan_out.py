"""Spread items over MPI ranks, each of which takes the next as soon as it is free."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lae21.errors import InputError
from lae21.learn import devices

POLL_S = 0.05


def fan_out(names: Sequence[str], work: Callable[[int], None], ranks: int | None = None) -> int:
    """Call `work(index)` once for each name, on some rank. An error on any rank ends all of them.

    It returns this process's rank, once every rank has finished.
    """
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"hardware.mpi_ranks: install lae21's `mpi` or `mpich` extra ({error})"
        ) from error

    world = MPI.COMM_WORLD
    if ranks and world.size != ranks:
        # Each process would believe that it is alone, and train everything.
        raise InputError(
            f"hardware.mpi_ranks: {ranks} ranks were started, but MPI joined {world.size}; "
            "the launcher and mpi4py use different MPI libraries"
        )
    if devices.wants_gpu():
        node = world.Split_type(MPI.COMM_TYPE_SHARED)
        devices.take_gpu(node.rank, node.size)
    for index in _turns(world, len(names)):
        logging.info("rank %d of %d takes %s", world.rank, world.size, names[index])
        try:
            work(index)
        except Exception as error:
            unexpected = not isinstance(error, InputError | OSError)
            logging.error("error: %s failed: %s", names[index], error, exc_info=unexpected)
            # Abort can outrun the launcher's relay of that line.
            time.sleep(0.5)
            world.Abort(os.EX_SOFTWARE)
    _wait(world.Ibarrier())
    return int(world.rank)


def _turns(world: Any, count: int) -> Iterator[int]:
    """This rank's items. Rank 0 works too, and deals from a thread, which alone uses MPI meanwhile."""
    if world.rank:
        message = np.zeros(1, np.int64)
        while True:
            world.Send(np.array([world.rank], np.int64), 0)
            _wait(world.Irecv(message, 0))
            if message[0] >= count:
                return
            yield int(message[0])
    tickets = itertools.count()
    dealer = threading.Thread(target=_deal, args=(world, tickets, count), daemon=True)
    dealer.start()
    yield from itertools.takewhile(lambda index: index < count, tickets)
    dealer.join()


def _deal(world: Any, tickets: Iterator[int], count: int) -> None:
    asker, working = np.zeros(1, np.int64), world.size - 1
    while working:
        _wait(world.Irecv(asker))
        index = next(tickets)
        world.Send(np.array([index], np.int64), int(asker[0]))
        working -= index >= count


def _wait(request: Any) -> None:
    """MPI's own wait spins, and would take a core from the training."""
    while not request.Test():
        time.sleep(POLL_S)
