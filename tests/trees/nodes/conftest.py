import pytest

from support.missions import Missions


@pytest.fixture
def missions(tmp_path):
    return Missions(tmp_path)
