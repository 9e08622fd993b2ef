"""The training loop of every network: exact symmetries, logs, checkpoints and the best epoch."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.formats import products
from lae21.learn.estimator import DivergenceError, Lesson
from lae21.learn.layers import Weights
from lae21.seeds import generator

CHECKPOINT_EVERY_S = float(os.environ.get("LAE21_CHECKPOINT_SECONDS", 30))
PROGRESS_EVERY_S = 15.0
PIXELS_PER_CALL = 2**16

Step = Callable[[Any, jax.Array, jax.Array], tuple[Any, dict[str, jax.Array]]]


@dataclass(frozen=True)
class Course:
    """How one network trains. Its state is any tree of arrays, optimisers included."""

    state: Any
    step: Step  # (state, batch, key) → the next state, and losses by name
    weights: Callable[[Any], Weights]  # the part of a state that predicts
    validate: Callable[[Weights], dict[str, float]]  # of which the highest "merit" is kept
    epochs: int
    batch: int
    validate_every: int = 1
    slack: float = 0.0  # later weights are kept unless their merit is this far below the highest


@dataclass(frozen=True)
class Checkpoint:
    stamp: str
    epochs_done: int
    state: list[Array]
    best: dict[str, Array]
    log: dict[str, Array]


def augment(key: jax.Array, batch: jax.Array) -> jax.Array:
    """Shift, mirror and transpose each map at random. The line of sight is left alone."""
    count, n = batch.shape[:2]
    random = jax.random.bits(key, (count, 5, 1, 1)).astype(jnp.int32) & 0xFFFFFF
    rows, columns = jnp.indices((n, n))
    swap = random[:, 0] % 2 == 1
    x = (jnp.where(swap, columns, rows) * (1 - 2 * (random[:, 1] % 2)) + random[:, 2]) % n
    y = (jnp.where(swap, rows, columns) * (1 - 2 * (random[:, 3] % 2)) + random[:, 4]) % n
    return batch[jnp.arange(count)[:, None, None], x, y]


def jitted(step: Step) -> Callable[..., Any]:
    """`step` on chosen maps of a stack that stays on the device, with the augmentation inside."""

    def whole(state: Any, data: jax.Array, chosen: jax.Array, seed: jax.Array) -> Any:
        for_maps, for_step = jax.random.split(jax.random.wrap_key_data(seed))
        return step(state, augment(for_maps, data[chosen]), for_step)

    # On a CPU, LLVM's higher levels take half as long again to compile, and run no faster.
    options = {"xla_backend_optimization_level": 1} if jax.default_backend() == "cpu" else {}
    return jax.jit(whole, donate_argnums=0, compiler_options=options)


def train(course: Course, data: Array, lesson: Lesson) -> tuple[Weights, dict[str, Array]]:
    """The best weights and the log by epoch. `data` is [map, *space, channel].

    Each epoch's order and noise follow from its number, so a resumed run equals a whole one.
    """
    leaves, tree = jax.tree.flatten(course.state)
    start = _resume(lesson.checkpoint, lesson.stamp) or Checkpoint(lesson.stamp, 0, leaves, {}, {})
    state = jax.tree.unflatten(tree, jax.device_put([np.array(leaf) for leaf in start.state]))
    best, log = start.best, {name: list(values) for name, values in start.log.items()}
    step, on_device = jitted(course.step), jnp.asarray(data)
    batch = min(course.batch, len(data))
    began = saved = shown = time.monotonic()
    for epoch in range(start.epochs_done + 1, course.epochs + 1):
        rng = generator(lesson.seed, "epoch", epoch)
        order = rng.permutation(len(data))[: len(data) // batch * batch].reshape(-1, batch)
        losses = []
        for chosen, seed in zip(
            order, rng.integers(2**32, size=(len(order), 2), dtype=np.uint32), strict=True
        ):
            state, loss = step(state, on_device, chosen, seed)
            losses.append(loss)
        row = {name: float(np.mean([loss[name] for loss in losses])) for name in losses[0]}
        if not np.isfinite(list(row.values())).all():
            raise DivergenceError(
                f"{lesson.name}: the loss became NaN or infinite in epoch {epoch}; lower its learning_rate"
            )
        if (course.epochs - epoch) % course.validate_every == 0:
            weights = course.weights(state)
            row = {"epoch": epoch, **row, **course.validate(weights)}
            if row["merit"] + course.slack >= max(log.get("merit", [-np.inf])):
                best = {path: np.array(array) for path, array in weights.items()}
            for name, value in row.items():
                log.setdefault(name, []).append(value)

        now = time.monotonic()
        left = (now - began) / (epoch - start.epochs_done) * (course.epochs - epoch)
        figures = ", ".join(f"{k} {v:.3f}" for k, v in row.items() if k not in ("epoch", "merit"))
        due = now - shown > PROGRESS_EVERY_S or epoch == course.epochs
        shown = now if due else shown
        level = logging.INFO if due else logging.DEBUG
        logging.log(level, "epoch %d/%d: %s; %.0f s left", epoch, course.epochs, figures, left)
        if lesson.checkpoint and now - saved > CHECKPOINT_EVERY_S:
            arrays = [np.asarray(leaf) for leaf in jax.tree.leaves(state)]
            products.save(
                lesson.checkpoint, Checkpoint(lesson.stamp, epoch, arrays, best, _arrays(log))
            )
            saved = time.monotonic()
    return best, _arrays(log)


def at_rest(optimiser: Any, weights: Weights) -> Any:
    """The first state of an optimiser that starts from zeros, without compiling for each shape."""
    return jax.tree.map(
        lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(optimiser.init, weights)
    )


def in_batches(function: Callable[[Array], Any], stack: Array) -> Array:
    """`function` over a stack, in batches of one size so that it compiles once."""
    size = min(max(1, PIXELS_PER_CALL // int(np.prod(stack.shape[1:-1]))), len(stack))
    index = np.arange(len(stack) + -len(stack) % size).reshape(-1, size) % len(stack)
    first = np.asarray(function(stack[index[0]]))
    results = np.empty((len(index), *first.shape), first.dtype)
    results[0] = first
    for row in range(1, len(index)):
        results[row] = function(stack[index[row]])
    return results.reshape(-1, *first.shape[1:])[: len(stack)]


def compute_type(lesson: Lesson) -> Any:
    """The type of the activations. Weights and losses are always float32."""
    return jnp.bfloat16 if lesson.mixed_precision else jnp.float32


def _arrays(log: dict[str, list[float]]) -> dict[str, Array]:
    return {name: np.array(values, float) for name, values in log.items()}


def _resume(path: Path | None, stamp: str) -> Checkpoint | None:
    if path is None or not path.exists():
        return None
    try:
        checkpoint = products.load(path, Checkpoint)
    except InputError as error:
        logging.warning("starting afresh: %s", error)
        return None
    if checkpoint.stamp != stamp:
        logging.info("starting afresh: the checkpoint comes from other settings, data or code")
        return None
    logging.info("resuming after epoch %d", checkpoint.epochs_done)
    return checkpoint
