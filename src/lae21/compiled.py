"""The one way in which lae21's kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(
    compiler: Any = numba.njit, *signature: Any, **options: Any
) -> Callable[[Callable[..., Any]], Any]:
    """Decorate as one of numba's compilers does, and keep the machine code on disk if possible."""

    def compile_on_first_call(function: Callable[..., Any]) -> Any:
        try:
            return compiler(*signature, cache=True, **options)(function)
        except RuntimeError:
            # Neither the package nor the home folder can be written, as in many containers. A
            # shared temporary folder is no substitute, since numba's cache is loaded as pickles.
            return compiler(*signature, **options)(function)

    return compile_on_first_call
