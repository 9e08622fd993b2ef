"""A digest of the code behind each stage, since Snakemake does not follow imports."""

import ast
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]


def described(stage: str, settings: dict[str, Any], *modules: str) -> dict[str, Any]:
    """All that a job's result depends on, besides its input files."""
    return {"stage": stage, "code": digest(f"stages.{stage}", *modules), "settings": settings}


@cache
def digest(*modules: str) -> str:
    """Changes when any of these modules of lae21 does, or any that they import."""
    total = hashlib.sha256()
    for path in sorted(closure(*modules)):
        # A module's page template is part of its code.
        for file in filter(Path.exists, (path, path.with_suffix(".html"))):
            total.update(file.read_bytes())
    return total.hexdigest()[:16]


def closure(*modules: str) -> set[Path]:
    found: set[Path] = set()
    waiting = [path for module in modules if (path := _file(f"lae21.{module}"))]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imports(path)
    return found


@cache
def _imports(path: Path) -> list[Path]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names += [node.module or "", *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [file for name in names if (file := _file(name))]


@cache
def _file(module: str) -> Path | None:
    """Packages' own `__init__` files hold nothing that a result depends on."""
    package, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts).with_suffix(".py")
    return path if package == "lae21" and parts and path.is_file() else None
