"""Plan one round of the search from the trials before it."""

from pathlib import Path

from lae21.formats import products
from lae21.learn.search import Trial, plan_round
from lae21.seeds import generator
from lae21.settings.search import Search


def plan_search(*, trials: list[Path], number: int, search: Search, seed: int, out: Path) -> None:
    earlier = [products.load(path, Trial) for path in trials]
    plan = plan_round(generator(seed, "search", number), number, earlier, search)
    products.save(out, plan, search)
