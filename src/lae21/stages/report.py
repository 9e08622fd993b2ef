"""One HTML page that holds every figure and table, and needs no other file."""

import base64
import csv
import json
from pathlib import Path
from typing import Any

import jinja2

from lae21.formats.atomic import write_text

_PAGES = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)


def report(
    *,
    exhibits: list[Path],
    summary: Path,
    titles: list[str],
    captions: list[str],
    settings: dict[str, Any],
    kind: str,
    out: Path,
) -> str:
    page = _PAGES.get_template("report.html").render(
        subject="volumes" if kind else "maps",
        summary=json.loads(summary.read_text(encoding="utf-8")),
        sections=[
            {"name": path.stem, "title": title, "caption": caption, **_content(path)}
            for path, title, caption in zip(exhibits, titles, captions, strict=True)
        ],
        settings=json.dumps(settings, indent=2, ensure_ascii=False),
    )
    write_text(out, page)
    return f"open {out}"


def _content(path: Path) -> dict[str, Any]:
    if path.suffix == ".png":
        return {"png": base64.b64encode(path.read_bytes()).decode()}
    with path.open(encoding="utf-8", newline="") as stream:
        return {"rows": list(csv.reader(stream))}
