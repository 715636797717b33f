import math

import pint
import pytest
from pydantic import TypeAdapter, ValidationError

from sapwood.core import units


@pytest.mark.parametrize(
    ("alias", "text", "value"),
    [
        (units.Length, "30cm", 0.3),
        (units.Length, "2 inch", 0.0508),
        (units.Length, "-1e-3", -0.001),
        (units.Length, "2 yard", 1.8288),
        (units.Angle, "90deg", math.pi / 2),
        (units.Angle, "90°", math.pi / 2),
        (units.Speed, "25 cm/s", 0.25),
        (units.Torque, "2 Nm", 2),
        (units.Torque, "2 N*m", 2),
        (units.Torque, "2 N m", 2),
        (units.Duration, "100 ms", 0.1),
        (units.Acceleration, "50 cm/s²", 0.5),
        (units.AngularAcceleration, "180 deg/s^2", math.pi),
        (units.Number, "50 %", 0.5),
    ],
)
def test_quantities_become_si(alias, text, value):
    assert TypeAdapter(alias).validate_python(text) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    ("alias", "value", "words"),
    [
        (units.Length, "5 N", "is a force"),
        (units.Number, "90 deg", "is an angle"),
        (units.AngularSpeed, "2 Hz", "is a frequency"),
        (units.Length, "3 cmm", "Did you mean"),
        (units.Length, "2,5 cm", "2.5 cm"),
        (units.Length, "3 m**99999", "cannot read"),
        (units.Length, True, "not true"),
        (units.Length, math.nan, "finite"),
        (units.Length, "1e999 m", "finite"),
        (units.Point, [1, 2], "three"),
        (units.Direction, [0, 0, 0], "direction"),
    ],
)
def test_what_is_not_the_quantity_is_refused(alias, value, words):
    with pytest.raises(ValidationError, match=words):
        TypeAdapter(alias).validate_python(value)


def test_a_unit_gives_the_same_float_as_its_decimal():
    assert [units.parse_quantity(f"{n} cm")[0] for n in range(200)] == [n / 100 for n in range(200)]


def test_the_common_units_agree_with_pint():
    registry = pint.UnitRegistry()
    spelt = {"Nm": "N*m", "mNm": "mN*m", "Nmm": "N*mm", "Ncm": "N*cm", "°": "deg"}
    for symbol, (size, dimension) in units.COMMON_UNITS.items():
        si = spelt.get(dimension.symbol, dimension.symbol)
        assert registry.Quantity(1, spelt.get(symbol, symbol)).m_as(si) == pytest.approx(size)
