"""Settings of the semi-numerical (S) models."""

from dataclasses import dataclass

from lae21.errors import InputError
from lae21.settings.base import Section, check_ranges, setting


@dataclass(frozen=True)
class Normalisation(Section):
    """The S model that fixes the sources' brightness. f_α is calibrated on it too."""

    x_hi: float = setting(0.2, "Mean neutral fraction of this model.", gt=0.01, lt=0.99)
    f_esc: float = setting(0.001, "Its escape fraction at 1e10 M☉.", gt=0, le=1)
    alpha_esc: float = setting(-1.0, "Its slope of escape fraction with mass.", ge=-3, le=3)
    r_max_mpc: float = setting(30.0, "Its largest sphere.", gt=0)
    uv_slope: float = setting(2.5, "† −dM_UV / dlog₁₀M, in every S model.", ge=0, le=10)
    partial_cells: bool = setting(
        True,
        "In every S model, a cell outside bubbles is partly ionized by its own sources. `false` is "
        "the paper's way, whose power depends on the grid.",
    )
    boxes: int = setting(4, "At most this many training boxes are used.", ge=1)


@dataclass(frozen=True)
class Excursion(Section):
    """The ranges from which S models are drawn."""

    draws_per_box: int = setting(4, "States of each box for each S model.", ge=1, le=1000)
    f_esc: tuple[float, float] = setting(
        (0.001, 0.5), "Escape fraction at 1e10 M☉; log-uniform, within the model's bin."
    )
    r_max_mpc: tuple[float, float] = setting((5.0, 50.0), "Largest sphere; uniform.")
    alpha_esc_low: tuple[float, float] = setting((-1.0, -0.5), "α_esc of Sl models; uniform.")
    alpha_esc_high: tuple[float, float] = setting((-0.5, 0.0), "α_esc of Sh models; uniform.")

    def __post_init__(self) -> None:
        check_ranges(self, "f_esc", "r_max_mpc", "alpha_esc_low", "alpha_esc_high")
        if self.f_esc[0] <= 0 or self.f_esc[1] > 1:
            raise InputError(f"f_esc: {list(self.f_esc)} must lie in (0, 1]")
        if self.r_max_mpc[0] <= 0:
            raise InputError(f"r_max_mpc: {list(self.r_max_mpc)} must be positive")


@dataclass(frozen=True)
class Prior:
    """What one S model is drawn from."""

    model: str
    x_hi: tuple[float, float]
    f_esc: tuple[float, float]
    alpha_esc: tuple[float, float]
    r_max_mpc: tuple[float, float]
    draws: int
    section: str = "excursion"  # of the config that gave these ranges
    is_even: bool = False  # Its draws divide `x_hi` evenly, and `f_esc` is free.
    # The range of the factor on partial ionization, which is then clipped to lie within 0 and 1.
    partial: tuple[float, float] = (1.0, 1.0)

    def unreachable(self) -> InputError:
        """The error for ranges that hold no state in the model's bin."""
        return InputError(
            f"{self.section}.f_esc: no draw from {list(self.f_esc)} with α_esc in "
            f"{list(self.alpha_esc)} reaches the bin of {self.model}, x_HI in {list(self.x_hi)}"
        )
