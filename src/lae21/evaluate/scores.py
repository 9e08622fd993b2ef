"""The scores of predictions on test maps."""

from dataclasses import dataclass

import numpy as np

from lae21.arrays import Array
from lae21.evaluate.jackknife import Jackknife
from lae21.maps.cylinders import Cylinders, tapered
from lae21.maps.dataset import Domain, Maps
from lae21.maps.spectra import correlation
from lae21.maps.statistics import Estimate, estimate, groups_of, pearson, power_mismatch, shells_of

EXAMPLES = 3


@dataclass(frozen=True)
class Cylindrical:
    """Mean spectra of volumes, as [spectrum, k⊥, k∥]: the target's, the template's, and the cross."""

    plain: Array
    tapered: Array
    samples: Array | None = None  # of the jackknife: [sample, plain or tapered, spectrum, k⊥, k∥]


@dataclass(frozen=True)
class Samples:
    """The means of each sample of the jackknife, along the first axis."""

    r: Array
    power: Array
    cross_power: Array


@dataclass(frozen=True)
class Score:
    """One stack of maps against the truth. Spectra are in the target's units² × Mpc² or Mpc³."""

    r: Estimate  # Pearson's, per map
    constant_maps: int  # such a prediction counts as r = 0, and such a truth is left out
    rms_error: Estimate
    mean: Estimate
    power: Estimate
    cross_power: Estimate
    r_k: Estimate
    r_k_with_laes: Estimate
    power_mismatch: float
    examples: Array
    samples: Samples | None = None


class Scorer:
    """Scores any number of predictions against the same test maps."""

    def __init__(self, maps: Maps, target: str, domain: Domain):
        self.truth, self.groups = maps.target(target), groups_of(maps, domain)
        self.jackknife = Jackknife.of(maps, domain)
        self._has_r = np.isfinite(pearson(self.truth, self.truth))
        self.shells = shells = shells_of(domain)
        self._truth, self._laes = shells.transform(self.truth), shells.transform(maps.survey.counts)
        self._truth_power = shells.cross(self._truth, self._truth)
        self._lae_power = shells.cross(self._laes, self._laes)
        # Evenly spaced, and so from different boxes, whatever they look like.
        self.shown = np.linspace(0, len(self.truth), EXAMPLES, endpoint=False).astype(int)

    def score(self, maps: Array) -> Score:
        """Score a prediction for each of the test maps."""
        shells, groups, flat = self.shells, self.groups, (len(maps), -1)
        modes = shells.transform(maps)
        power, cross = shells.cross(modes, modes), shells.cross(modes, self._truth)
        with_laes = shells.cross(modes, self._laes)
        own = pearson(maps, self.truth)
        # To leave out a blank prediction would spare a method the very maps that are hardest.
        r = np.where(self._has_r, np.nan_to_num(own), np.nan)
        return Score(
            r=estimate(groups, r),
            constant_maps=int(np.isnan(own).sum()),
            rms_error=estimate(
                groups, ((maps - self.truth) ** 2).reshape(flat).mean(1), combine=np.sqrt
            ),
            mean=estimate(groups, maps.reshape(flat).mean(1)),
            power=estimate(groups, power),
            cross_power=estimate(groups, cross),
            r_k=estimate(groups, cross, power, self._truth_power, combine=correlation),
            r_k_with_laes=estimate(groups, with_laes, power, self._lae_power, combine=correlation),
            power_mismatch=power_mismatch(power, self._truth_power),
            examples=maps[self.shown],
            samples=Samples(*map(self.jackknife.means, (r, power, cross))),
        )


def cylindrical(
    volumes: Array, truth: Array, bins: Cylinders, jackknife: Jackknife | None = None
) -> Cylindrical:
    """The spectra of predicted and true volumes, with and without a taper."""

    def spectra(*stacks: Array) -> Array:
        a, b = map(bins.transform, stacks)
        return bins.grid(np.array([bins.cross(*p) for p in ((a, a), (b, b), (a, b))]))

    both = np.array([spectra(truth, volumes), spectra(tapered(truth), tapered(volumes))])
    per_volume = np.moveaxis(both, 2, 0)
    plain, windowed = per_volume.mean(axis=0)
    return Cylindrical(plain, windowed, jackknife.means(per_volume) if jackknife else None)
