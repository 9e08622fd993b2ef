"""Settings of where networks train."""

from dataclasses import dataclass
from typing import Literal

from lae21.errors import InputError
from lae21.settings.base import Section, setting


@dataclass(frozen=True)
class Hardware(Section):
    """Of these, only `mixed_precision` retrains anything when it changes."""

    device: Literal["cpu", "gpu"] = setting("cpu", "Where to train. An absent GPU is an error.")
    mixed_precision: bool = setting(False, "Train with bfloat16 activations, for GPUs.")
    threads: int = setting(1, "Cores for each network or MPI rank.", ge=1, le=1024)
    mpi_ranks: int = setting(
        0, "Ranks of one MPI job that trains all networks; 0 gives each its own job.", ge=0, le=4096
    )
    gpus_per_node: int = setting(4, "GPUs, and so ranks, on each node of that job.", ge=1)

    def __post_init__(self) -> None:
        crowded = self.device == "gpu" and self.mpi_ranks > self.gpus_per_node
        if crowded and self.mpi_ranks % self.gpus_per_node:
            raise InputError(f"mpi_ranks: must fill whole nodes of {self.gpus_per_node} GPUs")
