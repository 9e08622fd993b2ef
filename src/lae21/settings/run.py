"""All the settings of a run of the workflow. Each stage is handed only its own."""

from dataclasses import dataclass, field
from typing import Any, Literal

from lae21.cosmos.cosmology import Cosmology
from lae21.settings.base import Section, setting
from lae21.settings.emitters import Limits, Line, Luminosities, Observed
from lae21.settings.excursion import Excursion, Normalisation, Prior
from lae21.settings.forecast import Forecast
from lae21.settings.hardware import Hardware
from lae21.settings.imports import ImportedBox
from lae21.settings.maps import Slabs, Variations
from lae21.settings.pix2pix import Pix2Pix
from lae21.settings.posterior import Posterior
from lae21.settings.search import Search
from lae21.settings.simulation import Boxes, Simulation
from lae21.settings.transfer import Transfer
from lae21.settings.volumes import Volumes

H_MODELS = ("H1", "H2", "H3")
S_MODELS = ("Sl2", "Sl3", "Sh2", "Sh3")
ALL_MODELS = "All"  # the dataset of the network over all models


@dataclass(frozen=True)
class Settings(Section):
    """What to make."""

    seed: int = setting(2021, "Every random stream follows from this and the work's name.")
    models: tuple[str, ...] = setting(
        ("H2", "Sh2"), "Any of H1, H2, H3, Sl2, Sl3, Sh2, Sh3, and those named in `imports`."
    )
    surveys: tuple[Literal["deep", "ud"], ...] = setting(("deep", "ud"), "Surveys of each model.")
    methods: tuple[Literal["pix2pix", "posterior"], ...] = setting(
        ("pix2pix", "posterior"), "Networks to train. `lae` and `wiener` always stand beside them."
    )
    x_hi_maps: Literal["one", "all", "none"] = setting(
        "one", "Datasets that also learn x_HI maps; `one` is the first model's last survey."
    )
    x_hi_bins: tuple[float, float, float, float] = setting(
        (0.0, 0.1, 0.3, 0.5), "Edges of the three bins of mean x_HI that end a model's name."
    )
    overrides: dict[str, dict[Literal["pix2pix", "posterior"], dict[str, Any]]] = setting(
        {ALL_MODELS: {"posterior": {"epochs": 4}}},
        "Network settings for one model, as in `{H1: {pix2pix: {l1_weight: 100}}}`.",
    )
    imports: dict[str, ImportedBox] = setting({}, "Your own boxes, by name.")
    cosmology: Cosmology = field(default_factory=Cosmology)
    simulation: Simulation = field(default_factory=Simulation)
    boxes: Boxes = field(default_factory=Boxes)
    normalisation: Normalisation = field(default_factory=Normalisation)
    excursion: Excursion = field(default_factory=Excursion)
    transfer: Transfer = field(default_factory=Transfer)
    line: Line = field(default_factory=Line)
    luminosities: Luminosities = field(default_factory=Luminosities)
    observed: Observed = field(default_factory=Observed)
    limits: Limits = field(default_factory=Limits)
    maps: Slabs = field(default_factory=Slabs)
    pix2pix: Pix2Pix = field(default_factory=Pix2Pix)
    posterior: Posterior = field(default_factory=Posterior)
    all_models: Variations = field(default_factory=Variations)
    search: Search = field(default_factory=Search)
    forecast: Forecast = field(default_factory=Forecast)
    volumes: Volumes = field(default_factory=Volumes)
    hardware: Hardware = field(default_factory=Hardware)

    @property
    def own_models(self) -> tuple[str, ...]:
        """The models that imported ionization cubes make."""
        return tuple(dict.fromkeys(box.model for box in self.imports.values() if box.model))

    @property
    def has_shared_network(self) -> bool:
        return bool(self.all_models.models) and "posterior" in self.methods

    def bin_of(self, model: str) -> tuple[float, float]:
        """The mean x_HI of one of the paper's models."""
        number = int(model[-1])
        return self.x_hi_bins[number - 1], self.x_hi_bins[number]

    def prior_of(self, model: str) -> Prior:
        ranges = self.excursion
        slopes = ranges.alpha_esc_low if model.startswith("Sl") else ranges.alpha_esc_high
        return Prior(
            model, self.bin_of(model), ranges.f_esc, slopes, ranges.r_max_mpc, ranges.draws_per_box
        )

    def boxes_of(self, split: str, model: str | None = None) -> list[str]:
        """An own model has the boxes that name it. Others take imports if none is embedded."""
        split = "train" if self.maps.split == "axes" else split
        imported = {name: box for name, box in self.imports.items() if box.split == split}
        if model in self.own_models:
            return [name for name, box in imported.items() if box.model == model]
        return [f"{split}{index}" for index in range(getattr(self.boxes, split))] or list(imported)

    def is_trained(self, model: str) -> bool:
        """An own model with only test boxes just tests the other models' networks."""
        return bool(self.boxes_of("train", model))
