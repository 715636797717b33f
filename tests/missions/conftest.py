"""Every run of a shipped mission that a test makes is also replayed."""

import pytest

from support.runs import assert_replays


@pytest.fixture(autouse=True)
def _records_replay(tmp_path):
    yield
    for record in tmp_path.rglob("*.mcap"):
        assert_replays(record)
