"""What a run makes: its datasets, networks and their sizes. Paths are the rules' business."""

import math
from dataclasses import dataclass
from typing import Any

from lae21.settings.run import ALL_MODELS, H_MODELS, Settings

SPLITS = ("train", "validation", "test")
BASELINES = ("lae", "wiener")
VOLUMES = "volumes/"
X_HI = "-xhi"


@dataclass(frozen=True)
class Task:
    """One target of one dataset, such as Sh2-deep or H2-ud-xhi, as maps or as volumes."""

    name: str
    kind: str = ""  # or VOLUMES

    @property
    def model(self) -> str:
        return self.name.split("-")[0]

    @property
    def survey(self) -> str:
        return self.name.split("-")[1]

    @property
    def dataset(self) -> str:
        return self.name.removesuffix(X_HI)

    @property
    def target(self) -> str:
        return "neutral_fraction" if self.name.endswith(X_HI) else "brightness"


@dataclass(frozen=True)
class Layout:
    settings: Settings

    @property
    def trained_models(self) -> list[str]:
        return list(filter(self.settings.is_trained, self.settings.models))

    def tasks(self, kind: str = "") -> list[Task]:
        """The 21 cm targets."""
        surveys = self.settings.surveys
        return [Task(f"{model}-{s}", kind) for model in self.trained_models for s in surveys]

    def x_hi_tasks(self) -> list[Task]:
        every = [Task(task.name + X_HI) for task in self.tasks()]
        one = every[len(self.settings.surveys) - 1]
        return {"all": every, "one": [one], "none": []}[self.settings.x_hi_maps]

    def shared_tasks(self) -> list[Task]:
        wanted = self.settings.surveys if self.settings.has_shared_network else ()
        return [Task(f"{ALL_MODELS}-{survey}") for survey in wanted]

    def map_tasks(self) -> list[Task]:
        return self.tasks() + self.x_hi_tasks() + self.shared_tasks()

    def methods(self, task: Task) -> tuple[str, ...]:
        if task.kind or task.model == ALL_MODELS:
            return (*BASELINES, "posterior")
        bubbles = ("bubbles",) if task.target == "neutral_fraction" else ()
        return (*BASELINES, *self.settings.methods, *bubbles)

    def network_settings(self, task: Task, method: str) -> Any:
        """None for a method that has no settings."""
        return getattr(self.settings.volumes if task.kind else self.settings, method, None)

    def overrides(self, task: Task, method: str) -> dict[str, Any]:
        changes: dict[Any, dict[str, Any]] = self.settings.overrides.get(task.model, {})
        return {} if task.kind else changes.get(method, {})

    def parts(self, task: Task) -> list[dict[str, Any]]:
        """The maps that each model of each box gives to each split."""
        settings, shared, parts = self.settings, task.model == ALL_MODELS, []
        for split in SPLITS:
            for model in settings.all_models.models if shared else (task.model,):
                boxes = settings.boxes_of(split, model)
                total = getattr(settings.volumes if task.kind else settings.maps, split)
                total = settings.all_models.maps_per_box * len(boxes) if shared else total
                x_hi = settings.bin_of(model) if model in H_MODELS else None
                for index, box in enumerate(boxes[:total]):
                    count = len(range(index, total, len(boxes)))
                    part = {"box": box, "model": model, "split": split, "maps": count, "x_hi": x_hi}
                    parts.append(part | {"axes": self.axes(split)})
        return parts

    def axes(self, split: str) -> tuple[int, ...]:
        if self.settings.maps.split == "boxes":
            return (0, 1, 2)
        return (2,) if split == "test" else (0, 1)

    def shape(self, task: Task) -> tuple[int, ...]:
        sky = (self.settings.maps.pixels,) * 2
        return (*sky, self.settings.volumes.spectroscopy.layers) if task.kind else sky

    def pixels(self, task: Task, *splits: str) -> int:
        maps = sum(part["maps"] for part in self.parts(task) if part["split"] in splits)
        return maps * math.prod(self.shape(task))

    def boxes(self, *models: str) -> list[str]:
        found = (
            box for m in models for split in SPLITS for box in self.settings.boxes_of(split, m)
        )
        return list(dict.fromkeys(found))

    @property
    def fiducial_boxes(self) -> list[str]:
        return self.settings.boxes_of("train")[: self.settings.normalisation.boxes]
