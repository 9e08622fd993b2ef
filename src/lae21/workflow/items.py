"""Training as items of work, which a job of their own and an MPI job do alike."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from lae21.seeds import seed_of
from lae21.settings.run import ALL_MODELS
from lae21.settings.search import SEARCHED
from lae21.workflow import needs, paths
from lae21.workflow.layout import VOLUMES, Layout, Task
from lae21.workflow.sources import described

# The named targets that need every network of a batch.
WANTED_BY = {
    "networks": {"all", "networks", "scores", "figures", "tables", "report"},
    "volumes": {"volumes"},
}


@dataclass(frozen=True)
class Item:
    """One network or trial. Its name is its path under results/, and under the store."""

    name: str
    job: dict[str, Any]
    inputs: dict[str, str]
    needs: needs.Needs


class Items:
    def __init__(self, layout: Layout):
        self.layout, self.settings = layout, layout.settings
        self.network, self.trial = cache(self._network), cache(self._trial)
        self.batch = cache(self._batch)

    def batch_of(self, name: str, targets: Collection[str]) -> str | None:
        """The MPI job that trains an item, if any. A run that wants only some networks has none."""
        if self.settings.hardware.mpi_ranks < 2:
            return None
        if name.startswith("search/"):
            return "search" + name.split("/")[1][-1]
        batch = "volumes" if name.startswith(VOLUMES) else "networks"
        is_wanted = WANTED_BY[batch] & set(targets)
        return batch if is_wanted and any(item.name == name for item in self.batch(batch)) else None

    def batch_inputs(self, batch: str) -> list[str]:
        return list(
            dict.fromkeys(path for item in self.batch(batch) for path in item.inputs.values())
        )

    def batch_needs(self, batch: str) -> needs.Needs:
        """Of each rank."""
        each = [item.needs for item in self.batch(batch)]
        minutes = [need.minutes for need in each]
        shared = sum(minutes) / self.settings.hardware.mpi_ranks
        return needs.Needs(max(need.memory_mb for need in each), max(minutes) + shared)

    def _batch(self, batch: str) -> list[Item]:
        """The longest items go first, so that no rank is left with one at the end."""
        if batch.startswith("search"):
            number = int(batch[-1])
            return [self.trial(number, i) for i in range(self.settings.search.trials[number - 1])]
        layout = self.layout
        items = [
            self.network(task, method)
            for task in (layout.tasks(VOLUMES) if batch == "volumes" else layout.map_tasks())
            for method in layout.methods(task)
            if layout.network_settings(task, method)
        ]
        return sorted(items, key=lambda item: -item.needs.minutes)

    def _network(self, task: Task, method: str) -> Item:
        network, overrides = (
            self.layout.network_settings(task, method),
            self.layout.overrides(task, method),
        )
        name = f"{task.name}/{method}"
        arguments = {
            "name": name,
            "method": method,
            "target": task.target,
            "settings": network or {},
            "overrides": overrides,
            "seed": seed_of(self.settings.seed, name),
            "mixed_precision": bool(network) and self.settings.hardware.mixed_precision,
            "with_census": task.model == ALL_MODELS and method == "posterior",
        }
        inputs = {"dataset": paths.dataset_of(task)}
        if method == "pix2pix" and self.settings.search.use_winner:
            inputs["winner"], network = paths.RANKING, self._largest_searched()
        need = self._needs(task, network and dataclasses.replace(network, **overrides))
        job = described("train", arguments, f"learn.{method}")
        return Item(f"{task.kind}networks/{name}", job, inputs, need)

    def _trial(self, number: int, index: int) -> Item:
        settings, name = self.settings, f"search/round{number}/trial{index}"
        task = Task(f"{settings.search.model}-{settings.search.survey}")
        arguments = {
            "name": name,
            "index": index,
            "settings": {k: v for k, v in vars(settings.pix2pix).items() if k not in SEARCHED},
            "seed": settings.seed,
            "mixed_precision": settings.hardware.mixed_precision,
        }
        inputs = {
            "dataset": paths.dataset_of(task),
            "plan": f"results/search/round{number}/plan.h5",
        }
        job = described("trial", arguments, "learn.pix2pix")
        return Item(name, job, inputs, self._needs(task, self._largest_searched()))

    def _largest_searched(self) -> Any:
        tops = {name: getattr(self.settings.search, name)[1] for name in SEARCHED}
        return dataclasses.replace(self.settings.pix2pix, **tops)

    def _needs(self, task: Task, network: Any) -> needs.Needs:
        pixels = self.layout.pixels(task, "train", "validation")
        return needs.for_training(self.settings, network, pixels, self.layout.shape(task))
