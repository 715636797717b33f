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
            found.setdefault(name, {})[_PARTS[schema]] = topic
    return found
