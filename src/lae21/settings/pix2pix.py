"""Settings of the conditional GAN."""

from dataclasses import dataclass
from typing import Literal

from lae21.settings.base import Section, setting


@dataclass(frozen=True)
class Pix2Pix(Section):
    """The paper's network. It searched the first seven settings, whose defaults won lae21's search."""

    l1_weight: float = setting(7.2, "λ, the weight of the L1 term.", ge=0)
    levels: int = setting(4, "N_d, the times that the generator halves a map.", ge=2, le=10)
    generator_filters: int = setting(12, "f_g, filters of its first layer.", ge=1, le=512)
    discriminator_filters: int = setting(16, "f_d, the same for the discriminator.", ge=1, le=512)
    batch: int = setting(2, "Maps per step.", ge=1, le=1024)
    learning_rate: float = setting(1.9e-3, "Adam's rate.", gt=0, le=1)
    beta_1: float = setting(0.73, "Adam's momentum.", ge=0, lt=1)
    beta_2: float = setting(0.999, "Adam's second momentum.", ge=0, lt=1)
    dropout: float = setting(0.5, "Dropout in the three innermost decoder layers.", ge=0, lt=1)
    epochs: int = setting(10, "Passes over the training maps.", ge=1)
    averaging_steps: int = setting(
        600,
        "The generator that is kept is a running mean over about this many steps. 1 is the "
        "paper's way.",
        ge=1,
    )
    keep: Literal["best", "last"] = setting(
        "best",
        "`best` keeps the epoch with the highest validation r among those whose power spectrum "
        "matches the targets'. `last` is the paper's way.",
    )
    luminosity_scale_erg_s: float = setting(
        2.1e43, "Pixels brighter than this are clipped in the input.", ge=1e40, le=1e47
    )
    brightness_scale_mk: float | None = setting(
        None, "The top of the output's range; by default above every training target.", gt=0
    )
