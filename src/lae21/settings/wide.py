"""Settings of the wide prior, and of the networks that ship with lae21."""

from dataclasses import dataclass, field, replace

from lae21.errors import InputError
from lae21.settings.base import Section, check_ranges, setting
from lae21.settings.posterior import Posterior
from lae21.settings.signals import Signals
from lae21.settings.simulation import Boxes
from lae21.settings.volumes import VolumePosterior

# The dataset that the shipped networks, and so their maps, name.
SHIPPED_NAME = "shipped"


@dataclass(frozen=True)
class Variations(Section):
    """The wide prior of the networks over all models. Each range is drawn anew for every few maps."""

    models: tuple[str, ...] = setting(
        ("Hw", "Sw"), "Its models, over whose range x_HI is uniform; `[]` turns it off."
    )
    maps_per_box: int = setting(
        24, "Maps of each model from each box, in its dataset.", ge=1, le=10_000
    )
    epochs: int = setting(
        6,
        "In place of `posterior.epochs`. Each draws as many new maps as the dataset trains on.",
        ge=1,
    )
    ionized_share: float = setting(0.1, "Share of universes that are fully ionized.", ge=0, le=1)
    f_alpha_factor: tuple[float, float] = setting(
        (0.85, 1.18), "Factor on the luminosities; log-uniform."
    )
    evolution_dex: float = setting(
        0.1, "Its further Gaussian scatter, for each unit of redshift from 5.7.", ge=0, le=1
    )
    tilt: tuple[float, float] = setting((0.8, 1.3), "Power on the luminosities, about 8e42 erg/s.")
    offset_factor: tuple[float, float] = setting(
        (0.5, 1.8), "Factor on the lines' offsets; log-uniform."
    )
    by_mass_share: float = setting(
        0.5, "Share of universes whose LAEs move towards the paper's heaviest halos.", ge=0, le=1
    )
    by_density: float = setting(
        3.0, "The highest power of the gas's density that also favours their hosts.", ge=0, le=10
    )
    scatter_dex: tuple[float, float] = setting(
        (0.0, 0.6),
        "Scatter added to the luminosities of the others, at a fixed luminosity function.",
    )
    completeness: tuple[float, float] = setting(
        (0.7, 1.0), "Share of the survey's LAEs that are found."
    )
    interlopers: tuple[float, float] = setting(
        (0.0, 0.2), "Share of unclustered sources, besides the survey's own."
    )

    @property
    def ranges(self) -> "Variations":
        """These settings without the epochs, which no dataset depends on."""
        return replace(self, epochs=1)

    @classmethod
    def none(cls) -> "Variations":
        """The ranges that leave a model's galaxies and its survey as they are."""
        ones = dict.fromkeys(
            ("f_alpha_factor", "tilt", "offset_factor", "completeness"), (1.0, 1.0)
        )
        zeros = dict.fromkeys(("scatter_dex", "interlopers"), (0.0, 0.0))
        shares = dict.fromkeys(("ionized_share", "evolution_dex", "by_mass_share"), 0.0)
        return replace(cls().ranges, **ones, **zeros, **shares)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        _check_bounds(
            self,
            f_alpha_factor=(0.01, 100),
            tilt=(0.3, 3),
            offset_factor=(0.1, 5),
            scatter_dex=(0, 1),
            completeness=(0.01, 1),
            interlopers=(0, 0.9),
        )


@dataclass(frozen=True)
class SurveyRange(Section):
    """The surveys that a shipped network is trained for, and that it accepts."""

    redshifts: tuple[float, float] = setting((5.7, 7.3), "Of the boxes, which divide it evenly.")
    limits_erg_s: tuple[float, float] = setting((1.5e42, 1.5e43), "Limits; log-uniform.")
    depths_mpc: tuple[float, float] = setting(
        (22.0, 55.0), "Depths of maps. Cubes are also trained at up to twice the greatest."
    )
    completeness: tuple[float, float] = setting((0.5, 1.0), "Share of bright LAEs that are found.")
    interlopers: tuple[float, float] = setting((0.0, 0.4), "Share of unclustered sources.")
    redshift_errors: tuple[float, float] = setting((0.0003, 0.002), "In cubes; log-uniform.")

    def __post_init__(self) -> None:
        _check_bounds(
            self,
            redshifts=(5.4, 8),
            limits_erg_s=(1e42, 1e44),
            depths_mpc=(10, 80),
            completeness=(0.01, 1),
            interlopers=(0, 0.9),
            redshift_errors=(1e-5, 0.1),
        )


@dataclass(frozen=True)
class Inference(Section):
    """The network behind `lae21 infer`, which learns from simulated surveys of 1 to 4 fields."""

    skies: int = setting(2600, "Draws of a state and its galaxies.", ge=2, le=1_000_000)
    surveys_per_sky: int = setting(14, "Draws of the survey for each.", ge=1, le=1000)
    most_maps: int = setting(24, "The largest area, in maps of a box's width.", ge=1, le=1000)
    width: int = setting(64, "Units of each layer.", ge=2, le=1024)
    epochs: int = setting(40, "Passes over the surveys.", ge=1)


@dataclass(frozen=True)
class MapsOfRange(Posterior):
    """The shipped network for maps."""

    width: int = setting(32, "Filters at half resolution.", ge=2, le=512)
    epochs: int = setting(14, "Each draws `maps_per_epoch` new maps.", ge=1)
    passes: int = setting(2, "Over the same maps in each epoch.", ge=1)
    batch: int = setting(16, "Maps per step.", ge=1, le=1024)
    learning_rate: float = setting(2e-3, "Peak of the rate's schedule.", gt=0, le=1)
    masked_share: float = setting(
        0.4, "Share of training maps that get holes and edges, and that lose LAEs.", ge=0, le=1
    )


@dataclass(frozen=True)
class CubesOfRange(VolumePosterior):
    """The shipped network for cubes."""

    epochs: int = setting(14, "Each draws `cubes_per_epoch` new cubes.", ge=1)
    passes: int = setting(3, "Over the same cubes in each epoch.", ge=1)
    masked_share: float = setting(
        0.4, "Share of training cubes that get holes and edges, and that lose LAEs.", ge=0, le=1
    )


@dataclass(frozen=True)
class ShippedBoxes(Boxes):
    """Boxes of their own, each at one redshift, and with its own sources of radiative transfer."""

    train: int = setting(36, "Training boxes.", ge=1, le=1000)
    validation: int = setting(9, "Boxes that choose and calibrate the networks.", ge=1, le=1000)
    test: int = setting(18, "Boxes that only the card's scores see.", ge=0, le=1000)


@dataclass(frozen=True)
class Shipped(Section):
    """The target `shipped`. Its prior is that of `all_models`, with the surveys below."""

    redshift_steps: int = setting(9, "Redshifts of the boxes.", ge=1, le=100)
    mass_slope: tuple[float, float] = setting(
        (0.5, 1.5), "In place of `transfer.mass_slope`; uniform over the boxes."
    )
    maps_per_epoch: int = setting(1536, "New maps in each epoch.", ge=2, le=100_000)
    cubes_per_epoch: int = setting(96, "New cubes in each epoch.", ge=2, le=10_000)
    boxes: ShippedBoxes = field(default_factory=ShippedBoxes)
    surveys: SurveyRange = field(default_factory=SurveyRange)
    maps: MapsOfRange = field(default_factory=MapsOfRange)
    cubes: CubesOfRange = field(default_factory=CubesOfRange)
    signals: Signals = field(default_factory=Signals)

    def __post_init__(self) -> None:
        _check_bounds(self, mass_slope=(0, 2))
        if min(self.boxes.train, self.boxes.validation) < self.redshift_steps:
            raise InputError("redshift_steps: each needs a training and a validation box")


def _check_bounds(section: Section, **bounds: tuple[float, float]) -> None:
    check_ranges(section, *bounds)
    for name, (low, high) in bounds.items():
        if not low <= getattr(section, name)[0] <= getattr(section, name)[1] <= high:
            raise InputError(f"{name}: must lie in [{low:g}, {high:g}]")
