import pytest

from lae21.errors import InputError
from lae21.forecast.instrument import Coverages
from lae21.formats import products
from lae21.settings.forecast import Forecast
from lae21.stages.instrument import instrument


def test_named_and_own_arrays_keep_every_baseline(tmp_path):
    (tmp_path / "Mine.csv").write_text("east,north\n0,0\n30,4\n-12,50\n")
    settings = Forecast(
        instrument=str(tmp_path / "Mine.csv"),
        compare_with=("MWA", "Hera", "mwa"),
        antenna_diameter_m=5,
        latitude_deg=50,
    )
    instrument(settings=settings, out=tmp_path / "uv.h5")
    saved = products.load(tmp_path / "uv.h5", Coverages)
    totals = {name: round(each.baselines.sum()) for name, each in saved.instruments.items()}
    assert totals == {"Mine.csv": 3, "mwa": 128 * 127 // 2, "hera": 320 * 319 // 2}
    assert saved.main == "Mine.csv"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"instrument": "lofar"}, "instrument: 'lofar' is not mwa"),
        ({"compare_with": ("ska",)}, "compare_with: 'ska'"),
        ({"instrument": "array.txt"}, "antenna_diameter_m"),
        ({"compare_with": ("a/x.fits", "b/x.fits")}, "same file name"),
        ({"wedge": "some"}, "wedge: 'some'"),
    ],
)
def test_unknown_names_are_refused_by_the_settings(settings, message):
    with pytest.raises(InputError, match=message):
        Forecast(**settings)
