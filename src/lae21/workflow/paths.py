"""Where a run keeps each result."""

from lae21.settings.run import ALL_MODELS, H_MODELS
from lae21.workflow.contents import Exhibit
from lae21.workflow.layout import Layout, Task

RANKING = "results/search/ranking.h5"


def snapshot_of(box: str) -> str:
    return f"results/boxes/{box}/snapshot.h5"


def ionization_of(box: str, model: str) -> str:
    return f"results/boxes/{box}/{'H' if model in H_MODELS else model}.h5"


def dataset_of(task: Task) -> str:
    return f"results/{task.kind}datasets/{task.dataset}.h5"


def network_of(task: Task, method: str) -> str:
    return f"results/{task.kind}networks/{task.name}/{method}.h5"


def scores_of(task: Task) -> str:
    return f"results/{task.kind}scores/{task.name}.h5"


def path_of(exhibit: Exhibit) -> str:
    folder, suffix = ("figures", "png") if exhibit.is_figure else ("tables", "csv")
    return f"results/{exhibit.kind}{folder}/{exhibit.name}.{suffix}"


def trials_of(layout: Layout, *rounds: int) -> list[str]:
    counts = layout.settings.search.trials
    return [f"results/search/round{r}/trial{i}.h5" for r in rounds for i in range(counts[r - 1])]


def scored_networks(layout: Layout, task: Task) -> dict[str, str]:
    """The networks that are scored on a task's test maps, by their label there."""
    found = {method: network_of(task, method) for method in layout.methods(task)}
    if layout.settings.has_shared_network and task in layout.tasks():
        found["all-models"] = network_of(Task(f"{ALL_MODELS}-{task.survey}"), "posterior")
    return found


def products_of(layout: Layout, group: str, kind: str = "") -> list[str]:
    """The files behind each group of results that figures and tables read."""
    return {
        "scores": [scores_of(task) for task in layout.tasks(kind)],
        "x_hi_scores": [scores_of(task) for task in layout.x_hi_tasks()],
        "shared_scores": [scores_of(task) for task in layout.shared_tasks()],
        "forecasts": [f"results/{kind}forecasts/{task.name}.h5" for task in layout.tasks(kind)],
        "matrix": ["results/scores/matrix.h5"],
        "emitters": ["results/emitters.h5"],
        "histories": [f"results/boxes/{box}/history.h5" for box in layout.boxes("H2")],
        "bubbles": ["results/scores/bubble_sizes.h5"],
        "ranking": [RANKING],
    }[group]
