"""Where a run's time went, from its record."""

from collections import defaultdict

from sapwood.core.events import ENDS, Kind
from sapwood.core.record_reader import Record


def skill_times(record: Record) -> dict[str, float]:
    """The mission's seconds in each skill and wait. A `recover` or `finally` counts for itself."""
    timed = {
        number: node
        for number, node in record.nodes.items()
        if node.kind == "skill" or node.name in ("wait", "wait_until")
    }
    totals: dict[str, float] = defaultdict(float)
    began: dict[int, float] = {}
    now = 0.0
    for _, event in record.events():
        now, node = event.time, timed.get(-1 if event.node is None else event.node)
        if node is None or event.inner != node.wrapped:
            continue
        if event.kind is Kind.STARTED:
            began[node.id] = now
        elif event.kind in ENDS and node.id in began:
            totals[node.name] += now - began.pop(node.id)
    for number, start in began.items():
        totals[timed[number].name] += now - start
    return {name: round(seconds, 6) for name, seconds in totals.items()}
