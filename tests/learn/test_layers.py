import jax
import numpy as np
import pytest
from scipy.signal import convolve, correlate

from lae21.learn import layers
from lae21.learn.architectures import Discriminator, Generator, UNet


def drawn(module, shape):
    rng = np.random.default_rng(0)
    return layers.initial_weights(module, shape, lambda path, size: rng.normal(0, 0.2, size))


@pytest.mark.parametrize("space", [(2, 2), (12, 8), (8, 8, 4)])
@pytest.mark.parametrize(
    "kind", [{}, {"up": True}, {"window": 3, "stride": 1, "wrap": True}, {"up": True, "wrap": True}]
)
def test_all_lowerings_have_the_same_values_and_gradients(space, kind):
    x = np.random.default_rng(1).normal(size=(2, *space, 3)).astype("f4")
    weights = drawn(layers.Conv(5, **kind), x.shape[1:])

    def results(lowering):
        def loss(weights, x):
            return jax.numpy.sin(
                layers.apply(layers.Conv(5, lowering=lowering, **kind), weights, x)
            ).sum()

        return jax.tree.leaves(jax.jit(jax.value_and_grad(loss, (0, 1)))(weights, x))

    lowerings = ["native", "cpu"] + ["once"] * (space == (12, 8))
    for native, *others in zip(*map(results, lowerings), strict=True):
        for other in others:
            np.testing.assert_allclose(other, native, atol=2e-4)


RESIDUAL, UP = {"window": 3, "stride": 1, "wrap": True}, {"up": True, "wrap": True}
# The sizes at which the CPU takes its other forms.
LARGE = [
    ((160, 128, 3), 5, {}),
    ((64, 48, 3), 5, UP),
    ((2, 2, 128), 128, {}),
    ((2, 2, 128), 128, UP),
    ((7, 9, 128), 128, {"stride": 1}),
    ((7, 9, 24), 37, {"stride": 1}),
    ((7, 9, 8), 1, {"stride": 1}),
    ((31, 34, 128), 128, {"stride": 1}),
    ((33, 32, 128), 128, RESIDUAL),
    ((64, 70, 128), 128, {}),
    ((32, 34, 128), 128, UP),
]


@pytest.mark.parametrize(("shape", "features", "kind"), LARGE)
def test_the_cpus_other_forms_have_the_same_values_and_gradients(shape, features, kind):
    x = np.random.default_rng(1).normal(0, shape[-1] ** -0.5, (2, *shape)).astype("f4")
    weights = drawn(layers.Conv(features, **kind), shape)

    def results(lowering):
        def loss(weights, x):
            y = layers.apply(layers.Conv(features, lowering=lowering, **kind), weights, x)
            return jax.numpy.sin(y).sum(), y

        return jax.tree.leaves(jax.jit(jax.grad(loss, (0, 1), has_aux=True))(weights, x))

    for fast, native in zip(results("cpu"), results("native"), strict=True):
        np.testing.assert_allclose(fast, native, atol=3e-5 * np.abs(native).max())


def test_the_alignment_is_that_of_pix2pix():
    """Window 4, stride 2 and padding 1, down and up."""
    rng = np.random.default_rng(2)
    x, kernel = rng.normal(size=(8, 8)).astype("f4"), rng.normal(size=(4, 4)).astype("f4")

    def run(up, shape):
        weights = {"kernel": kernel.reshape(shape)}
        return layers.apply(layers.Conv(1, up=up, bias=False), weights, x[None, :, :, None])[
            0, :, :, 0
        ]

    np.testing.assert_allclose(
        run(False, (4, 4, 1, 1)), correlate(np.pad(x, 1), kernel, "valid")[::2, ::2], atol=1e-5
    )
    spread = np.kron(x, [[1, 0], [0, 0]])[:-1, :-1]
    np.testing.assert_allclose(
        run(True, (1, 4, 4, 1)), convolve(spread, kernel)[1:-1, 1:-1], atol=1e-5
    )


def test_the_papers_sizes():
    def shapes(module, channels):
        x = jax.ShapeDtypeStruct((1, 256, 256, channels), "f4")
        output, variables = jax.eval_shape(
            lambda x: module.init_with_output(jax.random.key(0), x), x
        )
        return output.shape, sum(leaf.size for leaf in jax.tree.leaves(variables))

    assert shapes(Discriminator(64), 2) == ((1, 30, 30, 1), pytest.approx(2.76e6, rel=0.01))
    assert shapes(Generator(8, 64, 0.5), 1) == ((1, 256, 256, 1), pytest.approx(54.4e6, rel=0.01))


def test_the_unet_wraps_across_the_sky_but_not_along_the_line_of_sight():
    x = np.random.default_rng(0).normal(size=(1, 8, 8, 8, 2)).astype("f4")
    network = UNet(1, 4, 1)
    weights = drawn(network, x.shape[1:])
    run = jax.jit(lambda x: layers.apply(network, weights, x))
    for axis, commutes in ((1, True), (2, True), (3, False)):
        assert (
            np.allclose(run(np.roll(x, 2, axis)), np.roll(run(x), 2, axis), atol=1e-4) == commutes
        )
