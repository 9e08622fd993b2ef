"""The threads of linear algebra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import threadpool_limits


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run many small matrix operations in one thread, as a context or a decorator.

    NumPy and SciPy each bring an OpenBLAS whose threads spin while they wait. When calls alternate
    between the two, or other jobs share the cores, that makes them over ten times slower.
    """
    import_module("scipy.linalg")  # Only a library that is loaded can be limited.
    with threadpool_limits(1, "blas"):
        yield
