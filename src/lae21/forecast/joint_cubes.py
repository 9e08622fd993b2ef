"""The cubes that a joint network trains on: LAEs of the wide prior, and a filtered radio cube.

Filtering a mock image takes seconds, and a network needs thousands. But the filter is linear, and
what it leaves of the noise and the foregrounds is Gaussian. So that is drawn from the spectrum that
the forecasts find for it, and each wave of the box is scaled by the filter's response.
"""

from dataclasses import dataclass, replace

import numpy as np

from lae21 import fourier
from lae21.arrays import Array
from lae21.cosmos.cosmology import LYA_ANGSTROM
from lae21.forecast import radio_input
from lae21.forecast.filtered import ring_contamination, steps_up_to
from lae21.forecast.observation import Observation
from lae21.learn import joint
from lae21.lya.variation import log_uniform
from lae21.maps.dataset import Domain, Maps
from lae21.maps.pairs import Pair, in_slab
from lae21.maps.prior import FILTER_SHARE, Sky, WidePrior, stacked
from lae21.maps.spectra import Shells, standard_edges
from lae21.seeds import generator
from lae21.settings.joint import Joint

RINGS_PER_OCTAVE, SIDELOBE_STEPS = 4, 15
# Poor data teach little, so limits, hours and sidelobes are the best of so many draws. The network
# is told of all three, so that does not bias it.
BEST_OF = 3
# The shares of cubes with no LAEs, with no redshifts, and with redshifts all along their depth.
WITHOUT_LAES, WITHOUT_REDSHIFTS, WHOLE_DEPTH = 0.2, 0.4, 0.6
# The shares with no radio data, with no foregrounds, with a wide beam or wide channels, and with
# the faded edge of an image.
WITHOUT_RADIO, WITHOUT_FOREGROUNDS, COARSE, FADED = 0.06, 0.05, 0.08, 0.2
# Real images differ from the forecast's, so the foregrounds reach this many times as far in k∥.
REACH = (0.7, 1.5)
# The primary beam's factor on the signal, over its rms in the image.
GAINS = (0.4, 1.7)


@dataclass(frozen=True)
class Contamination:
    """What one array's filtered cubes hold besides the signal, over a range of observations."""

    edges_per_mpc: Array  # of the rings in k⊥
    k_parallel_per_mpc: Array
    noise_mk2_mpc3_h: Array  # [ring], times the hours
    foregrounds_mk2_mpc3: Array  # [sidelobes' level, ring, k∥]
    hours: tuple[float, float]

    @classmethod
    def of(cls, observation: Observation, ranges: Joint, domain: Domain) -> "Contamination":
        """Tabulate an observation's, as far as a domain's cells reach."""
        low, high = np.pi / domain.box_mpc, 1.5 * np.pi / domain.pixel_mpc
        edges = np.geomspace(low, high, round(RINGS_PER_OCTAVE * np.log2(high / low)))
        k_parallel = steps_up_to(np.pi / domain.pixel_mpc)
        seen = observation.changed(hours_per_field=1.0, wedge="filter")
        levels = np.geomspace(*ranges.sidelobes, SIDELOBE_STEPS).tolist()
        found = [ring_contamination(seen.changed(sidelobes=s), edges, k_parallel) for s in levels]
        foregrounds = np.array([each for _, each in found], np.float32)
        return cls(edges, k_parallel, found[0][0], foregrounds, ranges.hours)

    @property
    def k_perp_per_mpc(self) -> Array:
        """The middle of each ring."""
        return np.sqrt(self.edges_per_mpc[1:] * self.edges_per_mpc[:-1])

    def drawn(self, rng: np.random.Generator, best_of: int = 1) -> Array:
        """Return the power [ring, k∥] of one observation, with the best of some hours and sidelobes."""
        level = rng.integers(len(self.foregrounds_mk2_mpc3), size=best_of).min()
        k, rows = self.k_parallel_per_mpc, self.foregrounds_mk2_mpc3[level]
        hours = max(log_uniform(rng, self.hours) for _ in range(best_of))
        nearer = k / log_uniform(rng, REACH)
        power = np.exp([np.interp(nearer, k, row) for row in np.log(rows + 1)])
        power *= rng.random() >= WITHOUT_FOREGROUNDS
        return power + self.noise_mk2_mpc3_h[:, None] / hours


def joint_cubes(prior: WidePrior, name: object, count: int, radio: Contamination) -> Maps:
    """`count` cubes of one sky, which follow from `name`. Each has its own survey and observation."""
    rng, usual = generator(prior.recipe.seed, "joint", prior.recipe.name, name), prior.domain
    sky = prior.sky(
        rng, 1, 1, depths_mpc=(usual.box_mpc,) * 2, layers=usual.pixels, best_of=BEST_OF
    )
    box, cubes = FilteredBox(sky.pairs[0].brightness_mk, sky.domain, radio), []
    layers = joint.training_domain(usual).layers
    for _ in range(count):
        first = int(rng.integers(usual.pixels))
        kept = (first + np.arange(layers)) % usual.pixels
        maps = _surveyed(rng, prior, sky, first)
        values_mk, gain, response = _imaged(rng, box, radio)
        survey = joint.with_radio(maps.survey, values_mk[..., kept], gain, response)
        cubes.append(
            replace(
                maps,
                survey=joint.without_laes(survey) if rng.random() < WITHOUT_LAES else survey,
                brightness_mk=sky.pairs[0].brightness_mk[None, ..., kept],
                neutral_fraction=sky.pairs[0].neutral_fraction[None, ..., kept],
                emitters=None,
            )
        )
    return stacked(cubes)


def _surveyed(rng: np.random.Generator, prior: WidePrior, sky: Sky, first: int) -> Maps:
    """The LAEs of a survey in the middle of the cube that begins at this layer of a whole box."""
    cube, design, follow_up = joint.training_domain(prior.domain), sky.design, sky.spectroscopy
    assert follow_up
    depth_mpc, has_redshifts = prior.domain.depth_mpc, rng.random() >= WITHOUT_REDSHIFTS
    if (ranges := prior.recipe.surveys) and not (has_redshifts and rng.random() < WHOLE_DEPTH):
        depth_mpc = log_uniform(rng, ranges.depths_mpc)
        if rng.random() < FILTER_SHARE:
            design = replace(design, filter_angstrom=((1 + cube.redshift) * LYA_ANGSTROM, 100.0))
    layers = joint.survey_layers(depth_mpc, cube)
    domain = replace(sky.domain, depth_mpc=layers * cube.pixel_mpc, layers=layers)
    start_mpc = (first + (cube.layers - layers) / 2) * cube.pixel_mpc
    deepest = replace(domain, limit_erg_s=design.limit_erg_s or 0.0)
    laes = in_slab(sky.pairs[0].emitters, start_mpc, deepest, design)
    fraction = follow_up.fraction if has_redshifts else 0.0
    slab = replace(
        sky,
        design=design,
        domain=domain,
        spectroscopy=replace(follow_up, fraction=fraction),
        pairs=[Pair(laes, np.zeros(()), np.zeros(()))],
    )
    return prior.observed(rng, slab, prior.observer(rng, slab), [0])[0]


def _imaged(
    rng: np.random.Generator, box: "FilteredBox", radio: Contamination
) -> tuple[Array, Array, Array]:
    """The filtered box of an observation with any of a real image's faults, its gain and its response."""
    added = radio.drawn(rng, BEST_OF) + (np.inf if rng.random() < WITHOUT_RADIO else 0)
    for k in (radio.k_perp_per_mpc[:, None], radio.k_parallel_per_mpc):
        if rng.random() < COARSE:
            added = np.where(k > log_uniform(rng, (0.25, 1.0)), np.inf, added)
    gain = log_uniform(rng, GAINS) if rng.random() < 0.5 else 1.0
    values_mk, response = box.observed(rng, added, gain)
    taper = np.ones(values_mk.shape[:2], np.float32)
    if rng.random() < FADED:
        wave = np.cos(np.linspace(0, 2 * np.pi, len(taper), endpoint=False))[:, None]
        taper *= np.clip(rng.uniform(-0.2, 1.5) + log_uniform(rng, (0.2, 3)) * wave, 0, 1)
    return values_mk * taper[..., None], gain * taper, response


class FilteredBox:
    """A periodic box of 21 cm signal, as the filter passes it in any observation."""

    def __init__(self, brightness_mk: Array, domain: Domain, radio: Contamination):
        self._radio, self._domain = radio, domain
        self._modes = fourier.forward(brightness_mk.astype(np.float32))
        k_perp, k_parallel = radio.k_perp_per_mpc[:, None], radio.k_parallel_per_mpc
        shells = Shells(domain.shape, domain.box_mpc, standard_edges(domain.box_mpc, domain.pixels))
        logs = np.log(shells.power(brightness_mk) + 1e-9)
        k = np.hypot(k_perp, k_parallel)
        self.power_mk2_mpc3 = np.exp(np.interp(np.log(k), np.log(shells.k), logs))
        self._usual = radio_input.usual_power_mk2_mpc3(k_perp, k_parallel)
        east, north, along = fourier.wavenumbers(domain.shape, domain.box_mpc)
        across = np.hypot(east, north)[..., 0]
        self._ring = np.abs(across[..., None] - radio.k_perp_per_mpc).argmin(axis=-1)
        # Each plane of the box stands for the k∥ that are nearest to it.
        nearest = np.abs(k_parallel[:, None] - along.ravel()).argmin(axis=1)
        members = nearest[:, None] == np.arange(along.size)
        self._to_planes = members / np.maximum(members.sum(axis=0), 1)

    def observed(
        self, rng: np.random.Generator, added: Array, gain: float = 1.0
    ) -> tuple[Array, Array]:
        """Return the box in mK with this power [ring, k∥] added and filtered, and each zone's response."""
        radio, domain, added = self._radio, self._domain, np.minimum(added, 1e30)
        response = self._usual / np.maximum(self._usual, self.power_mk2_mpc3 + added)
        # Where a plane has lost some of its k∥, the part of the signal that is lost acts as noise.
        passed = response @ self._to_planes
        spread = (response**2 * (self.power_mk2_mpc3 + added)) @ self._to_planes
        noise = np.maximum(spread - passed**2 * (self.power_mk2_mpc3 @ self._to_planes), 0)
        white = fourier.forward(rng.standard_normal(domain.shape, np.float32))
        modes = self._modes * (gain * passed).astype(np.float32)[self._ring]
        modes += white * np.sqrt(noise / domain.pixel_mpc**3, dtype=np.float32)[self._ring]
        # No array measures the mean of a channel.
        modes[0, 0] = 0
        zones = radio_input.zone_means(radio.k_perp_per_mpc, radio.k_parallel_per_mpc, response)
        return fourier.inverse(modes, domain.shape), zones
