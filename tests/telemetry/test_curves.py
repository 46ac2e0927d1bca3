import pytest

from dertrust.errors import UsageError
from dertrust.fleet.curves import load_curves


@pytest.fixture
def points(farm):
    def load(content):
        farm.save("curve.csv", content)
        return load_curves(farm.source(power_curve="curve.csv"))[""].rows()

    return load


@pytest.mark.parametrize(
    "content",
    [
        "wind,power\n5,0\n10,1500\n",
        "power,wind\n1500,10\n0,5\n",
        "Leistung;v\n0;5\n1500;10\n",
        "5,0\n10,1500\n",
        "Ct,P [MW],v [km/h]\n0.9,0,18\n0.5,1.5,36\n",
        "a,b\n5 m/s,0 kW\n10 m/s,1.5 MW\n10 m/s,1.5 MW\nSource: the maker,\n",
    ],
)
def test_columns_are_found_by_their_names_and_units(points, content):
    assert points(content) == [pytest.approx((5, 0)), pytest.approx((10, 1500))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("wind,power\n3,0\n,900\n11,2000\n", "row 3: .* blank"),
        ("wind,power\n3,0\n7,9oo\n11,2000\n25,2000\n", "row 3: .* no number"),
        ("wind,power\n3,0\n7,900\n7,950\n11,2000\n", "row 4: a second power"),
        ("wind,power\n3,0\n7,900\n8,120\n11,2000\n", "row 4: .* far below"),
        ("wind,power\n3,0\n7,900\n8,12000\n11,2000\n", "row 4: .* far above"),
        ("wind,power\n0,900\n11,2000\n", "row 2: there is power with no wind"),
        ("wind,power\n3,2000\n7,900\n11,0\n", "only falls"),
        ("a,b\n0,3\n900,7\n2000,11\n", "row 3: no such wind speed"),
        ("wind,a (kW),b (kW)\n3,0,0\n11,2000,1800\n", "keep only one"),
        ("der_id,wind,power\nA,3,0\nA,11,2000\nB,11,2000\n", "row 4: .* two points"),
    ],
)
def test_a_curve_that_cannot_be_right_is_refused_by_file_and_row(points, content, cause):
    with pytest.raises(UsageError, match=f"curve.csv: .*{cause}"):
        points(content)
