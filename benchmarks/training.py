"""Check and time the training path on a GPU, or with --device cpu on the processor.

It times a pix2pix step at the default and the paper's size, in both precisions, and checks that
a network trained on the device predicts the same in a process that has only a CPU.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from lae21 import InputError, fourier
from lae21.stages.launch import prepare

ON_CPU = """
import sys, numpy as np, lae21
from lae21.formats import products
from lae21.maps.dataset import Survey
folder = sys.argv[1]
network = lae21.load_network(folder + "/network.h5")
np.save(folder + "/cpu.npy", network.predict(products.load(folder + "/survey.h5", Survey)))
"""


def step_ms(settings, pixels, dtype, lowering=None):
    import jax

    from lae21.learn import pix2pix, training

    state, step = pix2pix.adversaries(settings, (pixels, pixels), 0, dtype, lowering)
    data = jax.device_put(
        np.random.default_rng(0).uniform(-1, 1, (16, pixels, pixels, 2)).astype("f4")
    )
    state, step, times = jax.device_put(state), training.jitted(step), []
    while len(times) < 4 or sum(times[1:]) < 1:
        began = time.perf_counter()
        state, losses = step(state, data, np.arange(settings.batch), np.zeros(2, np.uint32))
        if not np.isfinite(list(jax.device_get(losses).values())).all():
            raise SystemExit("a loss is not finite")
        times.append(time.perf_counter() - began)
    return 1e3 * np.median(times[1:])


def toy_lesson(mixed_precision):
    """LAEs that avoid a smooth field."""
    from lae21.cosmos.cosmology import PLANCK18
    from lae21.learn.estimator import Lesson
    from lae21.maps.dataset import Domain, Maps, Survey, take

    rng, index = np.random.default_rng(0), np.arange(160)
    window = np.exp(-((6 * np.hypot(*fourier.wavenumbers((64, 64), 160))) ** 2))
    field = fourier.inverse(fourier.forward(rng.normal(size=(160, 64, 64)), 2) * window, (64, 64))
    field = (field / field.std()).astype("f4")
    counts = rng.poisson(0.1 * np.exp(-field)).astype("f4")
    maps = Maps(Survey(counts, 6 * counts), 5 * np.maximum(field + 1, 0), field, *[index % 4] * 4)
    domain = Domain(160.0, 64, 40.0, 0, 6.6, PLANCK18, 4.2e42)
    splits = take(maps, slice(128)), take(maps, slice(128, None))
    return Lesson("toy", domain, "brightness", *splits, 0, mixed_precision)


def check_on_cpu(mixed_precision):
    from lae21.formats import products
    from lae21.learn.fitting import fit_network
    from lae21.settings.posterior import Posterior

    lesson = toy_lesson(mixed_precision)
    network = fit_network("posterior", lesson, Posterior(epochs=4))
    with tempfile.TemporaryDirectory() as folder:
        products.save(Path(folder, "network.h5"), network)
        products.save(Path(folder, "survey.h5"), lesson.validation.survey)
        subprocess.run(
            [sys.executable, "-c", ON_CPU, folder],
            env=os.environ | {"JAX_PLATFORMS": "cpu"},
            check=True,
        )
        gap = np.abs(
            np.load(Path(folder, "cpu.npy")) - network.predict(lesson.validation.survey)
        ).max()
    print(
        f"mixed precision {mixed_precision}: r = {network.skill.r:.3f}; a CPU differs by {gap:.1e} mK"
    )
    if network.skill.r < 0.5 or gap > 0.1:
        raise SystemExit("the check failed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu")
    on_gpu = parser.parse_args().device == "gpu"
    prepare(fourier.threads(), on_gpu)
    from lae21.learn.devices import require_device
    from lae21.settings.pix2pix import Pix2Pix

    try:
        require_device()
    except InputError as error:
        raise SystemExit(str(error)) from None
    paper = Pix2Pix(levels=8, generator_filters=64, discriminator_filters=64, batch=1)
    # A CPU only emulates bfloat16, so there the comparison is with XLA's own convolutions.
    variants = {"float32": ("float32", None)}
    variants |= (
        {"mixed": ("bfloat16", None)} if on_gpu else {"native convolutions": ("float32", "native")}
    )
    for size, settings, pixels in (("default", Pix2Pix(), 64), ("paper", paper, 256)):
        for name, variant in variants.items():
            print(
                f"{size} size, {name}: {step_ms(settings, pixels, *variant):.1f} ms a step",
                flush=True,
            )
    for mixed_precision in (False, True)[: 1 + on_gpu]:
        check_on_cpu(mixed_precision)


if __name__ == "__main__":
    main()
