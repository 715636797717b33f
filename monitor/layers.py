"""Sorts a record's topics into the layers that the 3D view shows or hides as one."""

from sapwood.core.record_reader import BODIES, Record

CELL = "cell"
"""The robots and obstacles and, in simulation, the objects."""

_PARTS = {
    "foxglove.PointCloud": "cloud",
    "foxglove.PoseInFrame": "pose",
    "foxglove.PosesInFrame": "poses",
    "foxglove.SceneUpdate": "mesh",
    "foxglove.CompressedImage": "colour",
    "foxglove.RawImage": "depth",
    "foxglove.CameraCalibration": "calibration",
    "foxglove.FrameTransform": "transform",
}


def layers(record: Record) -> dict[str, dict[str, str]]:
    """For each thing that was published, by its name, the topic of each of its parts."""
    topics = record.topics
    found: dict[str, dict[str, str]] = {CELL: {}} if BODIES in topics else {}
    for topic, schema in topics.items():
        if schema in _PARTS and topic != BODIES:
            name = topic.rpartition("/")[0].removeprefix("/")
            if not topic.endswith("/depth_calibration"):  # It follows from the colour image's.
                found.setdefault(name, {})[_PARTS[schema]] = topic
    return found


class Latest:
    """When each topic last had a message. An answer is kept for as long as it holds.

    Asking the record each time would unpack every layer's image or cloud for every frame.
    """

    def __init__(self) -> None:
        self._known: dict[str, tuple[float | None, float | None]] = {}

    def __call__(self, record: Record, topic: str, time: float) -> float | None:
        since, until = self._known.get(topic, (None, None))
        if until is None:  # A record that grows may have the next one by now.
            until = _first_after(record, topic, since)
        if time < (since or 0.0) or (until is not None and time >= until):
            found = record.latest(topic, time)
            since, until = found[0] if found else None, _first_after(record, topic, time)
        self._known[topic] = since, until
        return since


def _first_after(record: Record, topic: str, time: float | None) -> float | None:
    return next((t for t, _ in record.messages(topic, 0.0 if time is None else time + 1e-9)), None)
