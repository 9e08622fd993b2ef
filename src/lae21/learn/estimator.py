"""What every method has in common.

A method is a module of this package with two functions and, if it has settings, a class `Settings`:

    fit(lesson: Lesson, settings) -> Fit
    predict(fit: Fit, survey: Survey, domain: Domain) -> Array   # in the shape of the counts
"""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.learn.census import Census
from lae21.maps.dataset import Domain, Maps, Survey

METHODS = ("lae", "wiener", "pix2pix", "posterior", "bubbles")


@dataclass(frozen=True)
class Lesson:
    """What a method learns from. It holds no test maps."""

    name: str
    domain: Domain
    target: str
    train: Maps
    validation: Maps
    seed: int
    mixed_precision: bool = False
    checkpoint: Path | None = None
    stamp: str = ""  # of all that the training depends on


@dataclass(frozen=True)
class Fit:
    weights: dict[str, Array]
    constants: dict[str, float]  # architecture and scalings
    log: dict[str, Array] = field(default_factory=dict)  # by epoch


@dataclass(frozen=True)
class Skill:
    """How the predictions did on validation maps, or on tapered validation volumes.

    Arrays run over `statistics.bins_of(domain)`.
    """

    r: float
    power_mismatch: float
    collapsed: bool
    target_power: Array
    r_k: Array
    r_k_error: Array


@dataclass(frozen=True)
class Network:
    """A trained estimator, with all that is needed to use it."""

    dataset: str
    method: str
    target: str
    domain: Domain
    fit: Fit
    skill: Skill
    # The fewest and the most LAEs in a training map.
    count_range: tuple[float, float]
    census: Census | None = None  # only of the network over all models

    def predict(self, survey: Survey) -> Array:
        return method_module(self.method).predict(self.fit, survey, self.domain)


class DivergenceError(InputError):
    """Training reached NaN or infinity."""


def method_module(method: str) -> ModuleType:
    """Only the method asked for is imported, since the baselines do without JAX."""
    if method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    return import_module(f"lae21.learn.{method}")
