"""Run one job: python -P launch.py FILE [--threads N] [--gpu 1] [--log FILE].

FILE is JSON with the job, the digest of its code, and its paths. This module runs as a script, so
that any environment can serve the lae21 that it belongs to.
"""

import argparse
import gc
import importlib.util
import json
import logging
import os
import platform
import resource
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC")


def call(file: Path, publish: bool = True) -> None:
    """Do the job that a file describes. One that the store keeps is only published if asked."""
    import pydantic

    from lae21.formats import products
    from lae21.pipeline import digests, jobs
    from lae21.pipeline.store import Entry

    described = json.loads(file.read_bytes())
    job = pydantic.TypeAdapter(getattr(jobs, described["kind"])).validate_python(described["job"])
    inputs, outputs = (
        {k: Path(p) if isinstance(p, str) else [*map(Path, p)] for k, p in described[side].items()}
        for side in ("inputs", "outputs")
    )

    def stage(**more: Any) -> None:
        module, function = job.stage.split(".")
        getattr(import_module(f"lae21.pipeline.stages.{module}"), function)(job, **inputs, **more)

    if not job.is_kept:
        return stage(**outputs)
    read = (
        path for held in inputs.values() for path in (held if isinstance(held, list) else [held])
    )
    contents = list(map(products.digest, read))
    entry = Entry(Path(described["store"], digests.of_values(job, described["code"], contents)))
    files: Any = outputs
    entry.provide(files, stage)
    return entry.publish(files) if publish else None


def prepare(threads: int, on_gpu: bool) -> None:
    """Set what numba and JAX read when they are imported."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    os.environ["JAX_PLATFORMS"] = "cuda,cpu" if on_gpu else "cpu"
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    start_quickly()


def start_quickly() -> None:
    """Keep compiled code for later processes, and spare the garbage collector."""
    # Imports and compilers make many lasting objects, which the collector would scan again and again.
    gc.set_threshold(100_000)
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    if os.access(caches if caches.exists() else caches.parent, os.W_OK):
        # Each host has its own: compiled code suits one processor, and shared disks race.
        cache = caches / "lae21" / platform.node()
        os.environ.setdefault("NUMBA_CACHE_DIR", str(cache / "numba"))
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache / "jax"))
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def _start_log(path: Path) -> None:
    terminal, file = logging.StreamHandler(), logging.FileHandler(path, encoding="utf-8")
    terminal.setLevel(logging.INFO)
    label = path.stem if path.parent.name == "logs" else f"{path.parent.name}/{path.stem}"
    terminal.setFormatter(logging.Formatter(f"[{label.replace('%', '%%')}] %(message)s"))
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    for handler in (terminal, file):
        # lae21 logs to the root, and other libraries only matter when they warn.
        handler.addFilter(lambda record: record.name == "root" or record.levelno > logging.INFO)
    logging.basicConfig(level=logging.DEBUG, handlers=[terminal, file])
    for noisy in ("numba", "jax", "matplotlib"):
        logging.getLogger(noisy).setLevel(logging.WARNING)


def _import_own_package() -> None:
    spec = importlib.util.spec_from_file_location(
        "lae21", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["lae21"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["lae21"])


def main() -> None:
    """Run the job of the command line, and log its errors, time and memory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpu", type=int, default=0)
    parser.add_argument("--log", type=Path, default=Path(os.devnull))
    arguments = parser.parse_args()
    began = time.monotonic()
    prepare(arguments.threads, bool(arguments.gpu))
    _start_log(arguments.log)
    _import_own_package()
    from lae21.errors import InputError

    try:
        call(arguments.file)
    except (InputError, OSError) as error:
        logging.error("error: %s", error)
        sys.exit(1)
    except Exception:
        logging.exception("unexpected error")
        sys.exit(1)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    seconds = time.monotonic() - began
    logging.debug("took %.1f s, %.1f s of CPU and %.0f MB", seconds, time.process_time(), peak_mb)
    gc.freeze()  # Or a last scan would add a third to a short job.


if __name__ == "__main__":
    main()
