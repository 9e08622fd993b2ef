"""The S models: sources normalised as in the paper, and draws placed in a neutral-fraction bin."""

from collections.abc import Iterable, Iterator

import numpy as np

from lae21.cosmos.snapshot import Snapshot
from lae21.igm import sources
from lae21.igm.states import State
from lae21.igm.supply import Supply
from lae21.settings.excursion import Normalisation, Prior

ATTEMPTS = 50


def normalise(snapshots: Iterable[Snapshot], fiducial: Normalisation) -> tuple[float, list[State]]:
    """The brightness that gives the fiducial model its mean x_HI over all boxes, and their states.

    The brightness is the number of photons from a halo of 1e10 M☉, over the atoms in 1 Mpc³.
    """
    shape = fiducial.alpha_esc, fiducial.r_max_mpc, fiducial.uv_slope
    supplies = [Supply.of(snapshot, *shape, fiducial.partial_cells) for snapshot in snapshots]
    pooled = Supply(
        np.concatenate([each.in_spheres.ravel() for each in supplies]),
        np.concatenate([each.in_cell.ravel() for each in supplies]),
    )
    least = pooled.least_for(fiducial.x_hi)
    states = [_state(each, least, *shape, f_esc=fiducial.f_esc) for each in supplies]
    return 1 / (least * fiducial.f_esc), states


def draw_states(
    rng: np.random.Generator, snapshot: Snapshot, prior: Prior, brightness: float, uv_slope: float
) -> Iterator[State]:
    """Draw α_esc and R_max, and then f_esc from the part of its range that lands in the bin."""
    for _ in range(prior.draws):
        for _ in range(ATTEMPTS):
            shape = rng.uniform(*prior.alpha_esc), rng.uniform(*prior.r_max_mpc), uv_slope
            supply = Supply.of(snapshot, *shape, _partial(rng, prior))
            # The margin keeps the mean strictly in the bin.
            low, high = (
                1 / (brightness * supply.least_for(x_hi))
                for x_hi in (prior.x_hi[1] - 2e-4, prior.x_hi[0] + 2e-4)
            )
            low, high = max(low, prior.f_esc[0]), min(high, prior.f_esc[1])
            if low <= high:
                f_esc = float(np.exp(rng.uniform(np.log(low), np.log(high))))
                yield _state(supply, 1 / (brightness * f_esc), *shape, f_esc=f_esc)
                break
        else:
            raise prior.unreachable()


def even_states(
    rng: np.random.Generator, snapshot: Snapshot, prior: Prior, uv_slope: float
) -> Iterator[State]:
    """Draw α_esc and R_max, with sources as bright as it takes to reach each part of the bin."""
    edges = np.linspace(*prior.x_hi, prior.draws + 1)
    for x_hi in rng.uniform(edges[:-1], edges[1:]):
        shape = rng.uniform(*prior.alpha_esc), rng.uniform(*prior.r_max_mpc), uv_slope
        supply = Supply.of(snapshot, *shape, _partial(rng, prior))
        yield _state(supply, supply.least_for(x_hi), *shape)


def _partial(rng: np.random.Generator, prior: Prior) -> float:
    return float(np.clip(rng.uniform(*prior.partial), 0, 1))


def _state(
    supply: Supply, least: float, alpha_esc: float, r_max_mpc: float, uv_slope: float, **more: float
) -> State:
    x_hi = supply.neutral_fraction(least)
    parameters = more | {"alpha_esc": alpha_esc, "r_max_mpc": r_max_mpc}
    parameters["mass_slope"] = sources.mass_slope(alpha_esc, uv_slope)
    return State(x_hi, parameters | {"mean_x_hi": float(x_hi.mean(dtype=float))})
