"""What the Snakefile needs to know. Nothing here imports JAX, numba or matplotlib."""
