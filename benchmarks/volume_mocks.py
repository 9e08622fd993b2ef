"""The forecast S/N outside the wedge against mock observations of a run's own test volumes.

./run python benchmarks/volume_mocks.py results Sh2-ud
"""

import sys
from pathlib import Path

import numpy as np

import lae21
from lae21.forecast import mocks
from lae21.forecast.instrument import Coverages
from lae21.forecast.measure import measure_cross
from lae21.forecast.observation import Observation
from lae21.forecast.outlook import VolumeOutlook
from lae21.formats import products, summaries
from lae21.learn.results import Results
from lae21.maps.cylinders import Cylinders, tapered
from lae21.maps.dataset import Dataset
from lae21.maps.spectra import correlation

REPEATS = 6

results, name = Path(sys.argv[1]), sys.argv[2]
data = products.load(results / f"volumes/datasets/{name}.h5", Dataset, train=None, validation=None)
domain, sky, rng = data.domain, data.test.brightness_mk, np.random.default_rng(0)
forecasts = summaries.by_instrument(
    products.load(results / f"volumes/forecasts/{name}.h5", VolumeOutlook)
)
spectra = products.load(results / f"volumes/scores/{name}.h5", Results).cylinders[0]
coverages = products.load(results / "instruments.h5", Coverages).instruments
bins = Cylinders(domain.shape, domain.sides_mpc)
for method in ("lae", "posterior"):
    network = lae21.load_network(results / f"volumes/networks/{name}/{method}.h5")
    template = tapered(network.predict(data.test.survey))
    target, own, cross = (values.ravel() for values in spectra[method].tapered)
    for instrument, coverage in coverages.items():
        forecast = forecasts[instrument][method]
        observation = Observation(coverage, forecast.settings, domain.redshift, domain.cosmology)
        whole, cut = (
            mocks.cube_contamination(
                observation.changed(wedge=wedge), domain.shape, domain.sides_mpc
            )
            for wedge in ("none", "horizon")
        )

        def measured(observed, cut=cut, template=template, target=target, cross=cross, own=own):
            r = np.nan_to_num(correlation(cross, target, own))
            return measure_cross(tapered(observed), template, bins, cut, target=target, r=r).cross

        gain = np.nan_to_num(cross / forecast.cuts["horizon"].sigma_cross_mk2_mpc3.ravel() ** 2)
        # Noise averages to nothing, so the mean is that of the noiseless skies.
        mean = np.nansum(gain * measured(sky), axis=1).mean()
        noisy = [
            np.nansum(gain * measured(mocks.observe(sky, whole, rng)), axis=1)
            for _ in range(REPEATS)
        ]
        snr = mean / np.std(noisy) * observation.area_mpc2**0.5 / domain.box_mpc
        print(
            f"{method}, {instrument}: forecast {forecast.cuts['horizon'].snr:.3g}, mocks {snr:.3g}",
            flush=True,
        )
