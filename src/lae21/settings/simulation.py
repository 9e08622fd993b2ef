"""Settings of the embedded boxes."""

from dataclasses import dataclass

from lae21.errors import InputError
from lae21.settings.base import Section, setting


@dataclass(frozen=True)
class Simulation(Section):
    """The embedded 2LPT boxes."""

    box_mpc: float = setting(160.0, "Side of each box, comoving.", ge=10, le=2000)
    cells: int = setting(64, "Cells along each side.", ge=8, le=1024)
    redshift: float = setting(
        6.6, "Of the boxes, for surveys that have none of their own.", ge=5, le=15
    )
    min_mass_msun: float = setting(1e8, "† The lightest halo that emits.", ge=1e6, le=1e12)
    list_mass_msun: float = setting(
        1e10, "Halos above this mass are listed, and lighter ones gridded.", ge=1e8, le=1e12
    )
    phase_cells: int | None = setting(
        None,
        "Draws the phases on this finer grid, so that runs of different `cells` share their "
        "large-scale structure.",
        ge=8,
        le=1024,
    )

    def __post_init__(self) -> None:
        if (self.phase_cells or self.cells) < self.cells:
            raise InputError(f"phase_cells: must be at least cells, {self.cells}")
        if self.min_mass_msun >= self.list_mass_msun:
            raise InputError(
                f"min_mass_msun: must be below list_mass_msun, {self.list_mass_msun:g}"
            )


@dataclass(frozen=True)
class Boxes(Section):
    """How many embedded boxes serve each split. Each is an independent realisation."""

    train: int = setting(16, "Training boxes.", ge=0, le=1000)
    validation: int = setting(3, "Boxes that choose and calibrate networks.", ge=0, le=1000)
    test: int = setting(12, "Boxes that only scores and forecasts see.", ge=0, le=1000)
