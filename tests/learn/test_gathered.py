import jax
import numpy as np
import pytest

from lae21.learn import gathered


@pytest.mark.parametrize("sizes", [(1, 1, 1), (7, 300, 17), (1031, 5, 33), (700, 513, 16)])
@pytest.mark.parametrize("threads", ["1", "3"])
def test_the_product_is_that_of_the_gathered_matrix(sizes, threads, monkeypatch):
    monkeypatch.setattr(gathered.fourier, "threads", lambda: int(threads))
    rng = np.random.default_rng(sizes)
    rows, columns = (rng.integers(50, size=n) for n in sizes[:2])
    values, matrix = rng.normal(size=(10, 10)).astype("f4"), rng.normal(size=sizes[1:]).astype("f4")
    found = jax.jit(lambda a, b: gathered.product(a, rows, columns, b))(values, matrix)
    np.testing.assert_allclose(found, values.ravel()[rows[:, None] + columns] @ matrix, atol=1e-4)
