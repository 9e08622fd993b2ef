"""What a run makes from its settings: its boxes, datasets, networks and report."""

import math
from dataclasses import replace
from string import ascii_lowercase
from typing import Any

from lae21.cosmos.cosmology import Cosmology
from lae21.learn.registry import METHODS
from lae21.maps.dataset import SPLITS
from lae21.maps.recipe import REDSHIFT_TOLERANCE, Part, Recipe, depth_of, redshift_of
from lae21.pipeline import paths
from lae21.pipeline.keys import DatasetKey, Geometry, Target
from lae21.report.items import ITEMS, ReportItem
from lae21.seeds import generator
from lae21.settings.entries import SHARED_X_HI
from lae21.settings.excursion import Prior
from lae21.settings.maps import Spectroscopy
from lae21.settings.run import ALL_MODELS, EVEN_MODEL, Settings
from lae21.settings.simulation import Simulation
from lae21.settings.transfer import Transfer

SHIPPED_EPOCH = "shipped/"
# The even excursion set spans this many of the usual bins of x_HI, and has draws for each.
EVEN_BINS = 4
# Other codes' cells may be all or nothing, as a fifth of these are. Two fifths are as in the S models.
EVEN_PARTIAL = (-0.5, 2.0)


class Experiment:
    """Answers, from the settings alone, what there is to make and from what."""

    def __init__(self, settings: Settings):
        self.settings = settings
        self.models, self.surveys = settings.known_models, settings.known_surveys
        self.cosmology = Cosmology(**vars(settings.cosmology))
        self.chosen_surveys = (
            self._usual_surveys() if settings.surveys is None else settings.surveys
        )
        self.trained_models = [model for model in settings.models if self.boxes("train", model)]
        self.fiducial_boxes = self.boxes("train")[: settings.normalisation.boxes]
        self.has_shared_network = (
            bool(settings.all_models.models) and "posterior" in settings.methods
        )

    def _usual_surveys(self) -> tuple[str, ...]:
        settings = self.settings
        is_embedded = (
            all(getattr(settings.boxes, split) for split in SPLITS) and not settings.imports
        )
        has_room = self.depth_mpc(DatasetKey("", "nb921")) <= settings.simulation.box_mpc / 2
        suits = (
            is_embedded and has_room and not (settings.has_paper_galaxies or self.epoch("nb921"))
        )
        return ("deep", "nb921", "ud") if suits else ("deep", "ud")

    def epoch(self, survey: str) -> str:
        """The folder of the boxes that a survey needs. Imported ones are at their own redshift."""
        own, usual = redshift_of(self.surveys[survey]), self.settings.simulation.redshift
        is_usual = (
            own is None or abs(own - usual) <= REDSHIFT_TOLERANCE or not self.settings.boxes.train
        )
        return "" if is_usual else f"z{own:.1f}/"

    def simulation(self, epoch: str, box: str = "") -> Simulation:
        """The settings of the boxes of an epoch. The shipped networks' take their redshifts in turn."""
        usual, shipped = self.settings.simulation, self.settings.shipped
        if epoch == SHIPPED_EPOCH:
            (low, high), steps = shipped.surveys.redshifts, shipped.redshift_steps
            step = int(box.lstrip(ascii_lowercase)) % steps
            return replace(usual, redshift=round(low + (high - low) * step / max(steps - 1, 1), 6))
        return replace(usual, redshift=float(epoch.strip("z/"))) if epoch else usual

    def transfer(self, epoch: str, model: str | None = None, box: str = "") -> Transfer:
        """The radiative transfer of an epoch: the shared one, or that of a model with its own."""
        transfer, usual = self.settings.transfer, Simulation().redshift
        is_set = transfer.output_redshifts != Transfer().output_redshifts
        shift = self.simulation(epoch, box).redshift - (
            self.settings.simulation.redshift if is_set else usual
        )
        low, high = (round(redshift + shift, 6) for redshift in transfer.output_redshifts)
        middle = min(sum(self.models[model].x_hi) / 2, 0.95) if model else transfer.middle_x_hi
        if epoch == SHIPPED_EPOCH:
            slope = generator(self.settings.seed, box, "slope").uniform(
                *self.settings.shipped.mass_slope
            )
            transfer = replace(transfer, mass_slope=round(slope, 3))
        return replace(transfer, output_redshifts=(low, high), middle_x_hi=middle)

    @property
    def with_own_transfer(self) -> list[str]:
        """The models that are more neutral than the shared radiative transfer's outputs.

        A built-in one is such only if `x_hi_bins` alone has moved it beyond them.
        """
        is_usual = self.settings.transfer == Transfer()
        return [
            name
            for name in self.models_by("transfer")
            if self.models[name].x_hi[1] > SHARED_X_HI
            and (
                name in self.settings.define.models
                or (is_usual and self.models[name].x_hi[0] > 0.4)
            )
        ]

    def models_by(self, ionization: str) -> list[str]:
        """The known models that are ionized in that way."""
        return [name for name, model in self.models.items() if model.ionization == ionization]

    def boxes(self, split: str, model: str | None = None) -> list[str]:
        """An imported model has the boxes that name it. Others take imports if none is embedded."""
        split = "train" if self.settings.maps.split == "axes" else split
        imported = {name: box for name, box in self.settings.imports.items() if box.split == split}
        if model in self.models_by("imported"):
            return [name for name, box in imported.items() if box.model == model]
        embedded = range(getattr(self.settings.boxes, split))
        return [f"{split}{index}" for index in embedded] or list(imported)

    def every_box(self, *models: str) -> list[str]:
        """The boxes of all three splits of these models."""
        found = (box for model in models for split in SPLITS for box in self.boxes(split, model))
        return list(dict.fromkeys(found))

    def ionization(self, epoch: str, box: str, model: str) -> str:
        """The file of a model's states. One radiative transfer serves all such models."""
        is_shared = (
            self.models[model].ionization == "transfer" and model not in self.with_own_transfer
        )
        return (paths.TRANSFER if is_shared else paths.IONIZATION).format(
            epoch=epoch, box=box, model=model
        )

    def states(self) -> list[tuple[str, str, str]]:
        """The epoch, box and model of every file of states that the chosen surveys need."""
        epochs = dict.fromkeys(map(self.epoch, self.chosen_surveys))
        return [
            (e, box, m) for e in epochs for m in self.settings.models for box in self.every_box(m)
        ]

    def prior(self, name: str) -> Prior:
        """What an excursion-set model is drawn from."""
        model, ranges = self.models[name], self.settings.excursion
        section = f"define.models.{name}" if name in self.settings.define.models else "excursion"
        drawn = model.f_esc, model.alpha_esc, ranges.r_max_mpc
        if name == EVEN_MODEL:
            draws = EVEN_BINS * ranges.draws_per_box
            return Prior(name, model.x_hi, *drawn, draws, is_even=True, partial=EVEN_PARTIAL)
        partial = (float(self.settings.normalisation.partial_cells),) * 2
        return Prior(name, model.x_hi, *drawn, ranges.draws_per_box, section, partial=partial)

    def x_hi_of_states(self, name: str) -> tuple[float, float] | None:
        """The range that picks a model's states from a file that other models share."""
        model = self.models[name]
        return model.x_hi if model.ionization == "transfer" else None

    def keys(self, geometry: Geometry = Geometry.MAPS) -> list[DatasetKey]:
        """The 21 cm targets of the models that have training boxes."""
        surveys = self.chosen_surveys
        return [DatasetKey(m, survey, geometry) for m in self.trained_models for survey in surveys]

    def x_hi_keys(self) -> list[DatasetKey]:
        """The neutral-fraction targets."""
        every = [replace(key, target=Target.NEUTRAL_FRACTION) for key in self.keys()]
        one = every[len(self.chosen_surveys) - 1]
        return {"all": every, "one": [one], "none": []}[self.settings.x_hi_maps]

    def shared_keys(self) -> list[DatasetKey]:
        """The datasets that mix all models."""
        surveys = self.chosen_surveys if self.has_shared_network else ()
        return [DatasetKey(ALL_MODELS, survey) for survey in surveys]

    def map_keys(self) -> list[DatasetKey]:
        """Every target that is a map."""
        return self.keys() + self.x_hi_keys() + self.shared_keys()

    def methods(self, key: DatasetKey) -> list[str]:
        """The baselines that suit a target, and its networks."""
        is_fixed = key.is_volume or key.model == ALL_MODELS
        networks = ("posterior",) if is_fixed else self.settings.methods
        return [
            name
            for name, method in METHODS.items()
            if (name in networks or not method.is_network)
            and (method.does_volumes or not key.is_volume)
            and (method.does_brightness or key.target is not Target.BRIGHTNESS)
        ]

    def networks(self, keys: list[DatasetKey]) -> list[str]:
        """The file of each method of these targets."""
        return [key.path(paths.NETWORK, method=m) for key in keys for m in self.methods(key)]

    def method_settings(self, key: DatasetKey, method: str) -> tuple[Any, dict[str, Any]]:
        """A method's section, or None if it has none, and the values that take precedence over it."""
        settings = self.settings
        if key.is_volume:
            return getattr(settings.volumes, method, None), {}
        changes = settings.overrides.get(key.model, {}).get(method, {})
        if key.model == ALL_MODELS and method == "posterior":
            changes = {"epochs": settings.all_models.epochs} | changes
        return getattr(settings, method, None), changes

    def depth_mpc(self, key: DatasetKey) -> float:
        """The depth of a survey's maps or volumes."""
        usual = self.settings.volumes.spectroscopy if key.is_volume else self.settings.maps
        return depth_of(self.surveys[key.survey], self.cosmology) or usual.depth_mpc

    def spectroscopy(self, key: DatasetKey) -> Spectroscopy | None:
        """The follow-up of a survey's volumes, with layers that its network can halve."""
        if not key.is_volume:
            return None
        volumes, design, depth_mpc = (
            self.settings.volumes,
            self.surveys[key.survey],
            self.depth_mpc(key),
        )
        usual, step = volumes.spectroscopy, max(2**volumes.posterior.levels, 4)
        layers = step * max(round(usual.layers * depth_mpc / usual.depth_mpc / step), 1)
        error = usual.redshift_error if design.redshift_error is None else design.redshift_error
        layers = usual.layers if depth_mpc == usual.depth_mpc else layers
        return Spectroscopy(depth_mpc, layers, design.spectroscopic_share or usual.fraction, error)

    def recipe(self, key: DatasetKey, splits: tuple[str, ...] = SPLITS) -> Recipe:
        """What some splits of a dataset are to hold."""
        settings = self.settings
        return Recipe(
            name=key.dataset.name,
            parts=[part for split in splits for part in self._parts(key, split)],
            pixels=settings.maps.pixels,
            depth_mpc=self.depth_mpc(key),
            survey=self.surveys[key.survey],
            seed=settings.seed,
            spectroscopy=self.spectroscopy(key),
            variations=settings.all_models.ranges if key.model == ALL_MODELS else None,
        )

    def _parts(self, key: DatasetKey, split: str) -> list[Part]:
        settings, is_mixed, parts = self.settings, key.model == ALL_MODELS, []
        for name in settings.all_models.models if is_mixed else (key.model,):
            boxes, x_hi = self.boxes(split, name), self.x_hi_of_states(name)
            total = getattr(settings.volumes if key.is_volume else settings.maps, split)
            if is_mixed:
                shared = -(-total // len(settings.all_models.models))
                total = shared if key.is_volume else settings.all_models.maps_per_box * len(boxes)
            for index, box in enumerate(boxes[:total]):
                count = len(range(index, total, len(boxes)))
                parts.append(Part(box, name, split, self.axes(split), count, x_hi))
        return parts

    def axes(self, split: str) -> tuple[int, ...]:
        """The lines of sight of a split."""
        if self.settings.maps.split == "boxes":
            return (0, 1, 2)
        return (2,) if split == "test" else (0, 1)

    def shape(self, key: DatasetKey) -> tuple[int, ...]:
        """The shape of one map or volume."""
        sky = (self.settings.maps.pixels,) * 2
        return (*sky, follow_up.layers) if (follow_up := self.spectroscopy(key)) else sky

    def pixels(self, key: DatasetKey, *splits: str) -> int:
        """The pixels of all the maps of some splits."""
        return sum(part.maps for part in self.recipe(key, splits).parts) * math.prod(
            self.shape(key)
        )

    def products(self, group: str, geometry: Geometry = Geometry.MAPS) -> list[str]:
        """The files behind each group of results that figures and tables read."""
        by_transfer = [m for m in self.settings.models if m in self.models_by("transfer")]
        by_excursion = [m for m in self.settings.models if m in self.models_by("excursion")]
        shared = [model for model in by_transfer if model not in self.with_own_transfer]
        epoch = self.epoch(self.chosen_surveys[0])
        return {
            "scores": [key.path(paths.SCORES) for key in self.keys(geometry)],
            "x_hi_scores": [key.path(paths.SCORES) for key in self.x_hi_keys()],
            "shared_scores": [key.path(paths.SCORES) for key in self.shared_keys()],
            "inferences": [
                paths.INFERENCE_SCORES.format(name=key.survey) for key in self.shared_keys()
            ],
            "forecasts": [key.path(paths.FORECASTS) for key in self.keys(geometry)],
            "matrix": [paths.MATRIX],
            "emitters": [paths.EMITTERS],
            "galaxy_checks": [paths.GALAXY_CHECKS],
            "histories": [
                paths.HISTORY.format(epoch=epoch, box=box) for box in self.every_box(*shared)
            ],
            "bubbles": [paths.BUBBLE_SIZES] if by_transfer and by_excursion else [],
            "ranking": [paths.RANKING],
        }[group]

    def possible_items(self) -> list[ReportItem]:
        """The figures and tables that this run has the results for."""
        chosen = (self.method_settings(key, "posterior") for key in self.keys())
        has_bins = any(changes.get("bins", section.bins) for section, changes in chosen)
        there = {
            "": True,
            "networks": bool(self.settings.methods),
            "draws": has_bins and "posterior" in self.settings.methods,
        }
        return [i for i in ITEMS if there[i.requires] and all(map(self.products, i.reads))]

    def shown_items(self, geometry: Geometry) -> list[ReportItem]:
        """Those in one report. The search and each model of galaxies are shown only if in use.

        The networks of x_HI take long to train, and their table is a target of its own.
        """
        is_searched = self.settings.search.in_report or self.settings.search.use_winner
        is_paper = self.settings.has_paper_galaxies
        is_used = {"ranking": is_searched, "emitters": is_paper, "inferences": False}
        is_used["galaxy_checks"] = not is_paper and bool(self.settings.boxes.train)
        items = [item for item in self.possible_items() if geometry_of(item) is geometry]
        return [item for item in items if is_used.get(item.reads[0], True)]


def geometry_of(item: ReportItem) -> Geometry:
    """The report that a figure or table belongs to."""
    return Geometry.VOLUMES if item.of_volumes else Geometry.MAPS


def path_of(item: ReportItem) -> str:
    """The file of a figure or table."""
    pattern = paths.FIGURE if item.is_figure else paths.TABLE
    return pattern.format(geometry=geometry_of(item), name=item.name)
