"""Make one embedded box."""

from pathlib import Path

from lae21.formats import products
from lae21.stages.inputs import Embedded


def simulate(*, embedded: Embedded, out: Path) -> None:
    products.save(out, embedded.realise().snapshot(), embedded)
