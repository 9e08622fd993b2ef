"""Settings of the network that reads a radio cube beside the LAEs."""

from dataclasses import dataclass, field

from lae21.errors import InputError
from lae21.settings.base import Section, check_ranges, setting
from lae21.settings.posterior import Posterior

SHIPPED_INSTRUMENT = "ska-low"


@dataclass(frozen=True)
class JointPosterior(Posterior):
    """The posterior's U-Net, with a distribution for each cell of a cube."""

    levels: int = setting(4, "The times that it halves a cube.", ge=1, le=4)
    epochs: int = setting(20, "Each draws `cubes_per_epoch` new cubes.", ge=1)
    passes: int = setting(3, "Over the same cubes in each epoch.", ge=1)
    batch: int = setting(1, "Cubes per step.", ge=1, le=1024)
    learning_rate: float = setting(2e-3, "Peak of the rate's schedule.", gt=0, le=1)
    bins: int = setting(12, "Bins of each cell's distribution.", ge=2, le=256)


@dataclass(frozen=True)
class Joint(Section):
    """The networks of `lae21 predict --image`: the shipped one, and those for `forecast.instrument`."""

    hours: tuple[float, float] = setting((10.0, 4000.0), "The range of the time on a field.")
    sidelobes: tuple[float, float] = setting((1e-7, 1.0), "That of `forecast.sidelobes`.")
    cubes_per_epoch: int = setting(128, "New cubes in each epoch.", ge=2, le=10_000)
    network: JointPosterior = field(default_factory=JointPosterior)

    def __post_init__(self) -> None:
        check_ranges(self, "hours", "sidelobes")
        for name in ("hours", "sidelobes"):
            if getattr(self, name)[0] <= 0:
                raise InputError(f"{name}: must be above 0")
        if self.network.use_uv:
            raise InputError("network.use_uv: a joint network reads no UV luminosities")
