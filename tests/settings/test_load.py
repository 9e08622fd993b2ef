from pathlib import Path

import pytest
import yaml

from lae21 import InputError
from lae21.settings.load import load_settings
from lae21.settings.reference import reference
from lae21.settings.run import Settings

CONFIG = Path(__file__).parents[2] / "config"


def load(text):
    return load_settings(yaml.safe_load(text))


def test_the_default_file_holds_the_defaults():
    assert load((CONFIG / "config.yaml").read_text()) == Settings()


@pytest.mark.parametrize("preset", ["tiny", "workstation", "paper"])
def test_presets_hold_all_seven_models(preset):
    assert len(load((CONFIG / f"{preset}.yaml").read_text()).models) == 7


def test_the_manual_of_settings_is_current():
    assert (CONFIG / "README.md").read_text(encoding="utf-8") == reference()


def test_exponents_are_numbers_and_empty_sections_are_allowed():
    settings = load(
        "{limits: {deep: 4.3e42}, line: {photons: 1e3}, forecast: , "
        "overrides: {H1: {pix2pix: {learning_rate: 2e-4}}}}"
    )
    assert (settings.limits.deep, settings.line.photons) == (4.3e42, 1000)
    assert settings.overrides == {"H1": {"pix2pix": {"learning_rate": 2e-4}}}


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("modles: [H2]", "modles: unknown setting; did you mean models?"),
        (
            "forecast: {hours_per_feild: 1}",
            "forecast.hours_per_feild: unknown setting; did you mean hours_per_field?",
        ),
        ("excursion: {r_max_mpc: [5, 90]}", "excursion.r_max_mpc: 90 is above half the box"),
        ("{maps: {pixels: 40}}", "maps.pixels: 40 cannot be halved"),
        (
            "{models: [Sh2], all_models: {models: []}, excursion: {f_esc: [0.4, 0.5]}}",
            "excursion.f_esc: no draw",
        ),
        (
            "{models: [Sh2], all_models: {models: []}, excursion: {f_esc: [0.001, 0.002]}}",
            "excursion.f_esc: no draw",
        ),
        ("excursion: {f_esc: [0.5, 0.1]}", "excursion.f_esc: give [low, high]"),
        ("models: [sh2]", "models: unknown model 'sh2'"),
        ("models: Sh2", "models: must be a list"),
        ("models: []", "models: list at least one"),
        ("surveys: [wide]", "surveys.0: must be 'deep' or 'ud'"),
        ("limits: {deep: 42.6}", "limits.deep: must be greater"),
        ("luminosities: {f_alpha: auto}", "luminosities.f_alpha: must be a valid number"),
        ("simulation: {box_mpc: .nan}", "simulation.box_mpc: must be a finite number"),
        ("forecast: {instrument: lofar}", "forecast.instrument: 'lofar' is not"),
        ("{models: [H2], boxes: {test: 0}}", "boxes.test: H2 has no test box"),
        ("overrides: {H1: {pix2pix: {lambda: 1}}}", "overrides.H1.pix2pix.lambda: unknown setting"),
        ("overrides: {H1: {pix2pix: {levels: 9}}}", "maps.pixels: 64 cannot be halved 9 times"),
        ("x_hi_bins: [0, 0.3, 0.1, 0.5]", "x_hi_bins:"),
        (
            "imports: {a: {sources: [{format: 21cmfast, paths: [/no/such]}]}}",
            "imports.a: /no/such: no such file",
        ),
    ],
)
def test_each_mistake_gets_one_line_that_names_it(text, start):
    with pytest.raises(InputError) as error:
        load(text)
    assert str(error.value).startswith(start)
    assert "\n" not in str(error.value)


def test_a_reachable_change_of_ranges_passes():
    assert load("excursion: {f_esc: [0.001, 0.05]}").excursion.f_esc == (0.001, 0.05)
