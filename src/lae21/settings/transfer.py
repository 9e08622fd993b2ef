"""Settings of the radiative-transfer run behind the H models."""

import math
from dataclasses import dataclass

from lae21.errors import InputError
from lae21.settings.base import Section, setting


@dataclass(frozen=True)
class Transfer(Section):
    """Radiative transfer. The paper's sources and clumping come from a run that is not public."""

    output_redshifts: tuple[float, float] = setting(
        (6.3, 7.4),
        "The range that the outputs divide evenly; the run ends with the last. It moves with the "
        "boxes' redshift, from 6.6 or, if you set it, from `simulation.redshift`.",
    )
    outputs: int = setting(20, "Outputs in that range.", ge=1, le=200)
    start_redshift: float = setting(18.0, "Where the run starts, with neutral gas.", gt=5, le=40)
    middle_x_hi: float = setting(
        0.23,
        "† The mean x_HI in the middle of `output_redshifts`, to which each box's sources are "
        "scaled.",
        ge=0.05,
        le=0.95,
    )
    photons_per_atom_gyr: float | None = setting(
        None,
        "Fixes the sources instead: the ionizing photons that halos release per hydrogen atom and "
        "Gyr at the low end of `output_redshifts`, before feedback.",
        gt=0,
        le=1e4,
    )
    mass_slope: float = setting(1.0, "† A halo's photons go as this power of its mass.", ge=0, le=2)
    feedback_mass_msun: float = setting(
        1e9, "† Ionized gas suppresses halos below this mass.", ge=0, le=1e13
    )
    suppression: float = setting(
        0.8, "† The share of their photons that those halos lose in an ionized cell.", ge=0, le=1
    )
    clumping: float = setting(
        3.0, "† ⟨n²⟩/⟨n⟩² of a fully ionized box, within and between cells.", ge=1, le=100
    )
    clumping_slope: float = setting(
        0.5, "† Clumping within a cell goes as this power of its density.", ge=0, le=2
    )
    patchiness: float = setting(
        1.0,
        "† How clumping depends on ionization. At 1, a partly ionized cell holds separate ionized "
        "and neutral gas, and its clumping goes as 1/x_HII. At 0 the two are mixed.",
        ge=0,
        le=1,
    )
    mean_free_path_mpc: float = setting(
        30.0, "† Comoving mean free path set by absorbers that the grid cannot resolve.", gt=0
    )
    step_myr: float = setting(
        10.0, "The longest time step among the outputs. Earlier ones are longer.", ge=0.1, le=50
    )
    snapshots: int = setting(
        6, "Snapshots between which density and sources are interpolated.", ge=2, le=100
    )
    fan_side: int | None = setting(
        None, "There are 6 × fan_side² directions. By default it grows with the grid.", ge=2, le=32
    )

    def __post_init__(self) -> None:
        low, high = self.output_redshifts
        if not 4 <= low < high:
            raise InputError(f"output_redshifts: must rise from 4 or more, not {low:g} to {high:g}")
        if self.start_redshift <= high:
            raise InputError(f"start_redshift: must be above the outputs, which reach {high:g}")

    def fan_side_for(self, cells: int) -> int:
        """A beam's width grows as the root of the cells that it has crossed."""
        return self.fan_side or max(3, math.ceil(cells**0.5 / 4))
