import pytest

from sapwood.drivers.standins.harness import StandIn


@pytest.fixture(scope="module")
def standins():
    """Gives a fresh stand-in, in the process of the last one of its kind unless that has ended."""
    running = {}

    def fresh(controller, **settings):
        try:
            running[controller].renew(**settings)
        except (KeyError, ValueError):
            running[controller] = StandIn(controller, **settings)
        return running[controller]

    yield fresh
    for standin in running.values():
        standin.stop()
