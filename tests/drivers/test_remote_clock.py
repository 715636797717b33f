import pytest

from sapwood.drivers.remote_clock import RemoteClock


def test_a_late_message_is_seen_to_be_old():
    clock = RemoteClock()
    assert clock.local(1000.0, arrived=5.05) == pytest.approx(5.05)
    assert clock.local(1000.1, arrived=5.10) == pytest.approx(5.10)
    assert clock.local(1000.2, arrived=7.0) == pytest.approx(5.2, abs=1e-3)
    assert clock.remote(5.3) == pytest.approx(1000.3, abs=1e-3)


@pytest.mark.parametrize("rate", [1 - 1e-4, 1 + 1e-4])
def test_drift_does_not_add_up(rate):
    clock = RemoteClock()
    ages = [now - clock.local(1e9 + rate * now, now) for now in range(0, 86400, 10)]
    assert 0 <= min(ages) <= max(ages) < 1e-3
