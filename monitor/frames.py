"""Answers one page's questions: all that it shows of one moment of a run."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, FiniteFloat

from sapwood.core.record_reader import Record
from sapwood.core.sightings import Picture
from sapwood.monitor.layers import Latest, layers
from sapwood.monitor.run_reader import RunReader
from sapwood.monitor.statuses import Moment

if TYPE_CHECKING:
    from sapwood.monitor.stage import Stage


class Span(BaseModel):
    window: tuple[FiniteFloat, FiniteFloat] | None = None
    width: Annotated[int, Field(ge=1, le=20_000)] = 1000


class Question(BaseModel):
    """`event` picks one within the tick at `time`, and `nudge` moves on by so many from there."""

    time: Annotated[FiniteFloat, Field(ge=0)] = 0.0
    event: Annotated[int, Field(ge=0)] | None = None
    nudge: Annotated[int, Field(ge=-1000, le=1000)] = 0
    node: int | None = None
    hidden: list[str] = []
    scene: bool = False
    timeline: Span | None = None
    listed: Literal["variables", "log", "failures", "about"] = "variables"


class Viewer:
    """One page: the moment that it shows, and its 3D view if that is connected."""

    def __init__(self, reader: Callable[[], RunReader | None]) -> None:
        self._reader = reader
        self._asked = Question()
        self._stage: Stage | None = None
        self._images: dict[str, float] = {}
        self._latest = Latest()
        self._undrawn: str | None = None

    def answer(self, asked: Question) -> dict[str, Any]:
        if (reader := self._reader()) is None:
            return {}
        with reader.lock:
            if not reader.refresh():
                return {}
            answer: dict[str, Any] = {}
            row = reader.row_at(asked.time)
            row = row if asked.event is None else min(asked.event, row)
            if asked.nudge and (row := reader.row_beside(row, asked.nudge)) >= 0:
                time, node, *_ = reader.history.rows[row].tolist()
                answer["moved"] = {"time": time, "event": row, "chosen": node}
                asked = asked.model_copy(update={"time": time, "node": node})
            if span := asked.timeline:
                start, end = span.window or (0.0, reader.end)
                answer["timeline"] = reader.timeline.drawn(start, end, span.width)
                answer["timeline"]["end"] = reader.end
            self._asked = asked
            self._draw(reader)
            return answer | {"frame": self._frame(reader, reader.moment(row))}

    @contextmanager
    def drawing_on(self, stage: Stage) -> Iterator[None]:
        self._stage = stage
        try:
            if reader := self._reader():
                with reader.lock:
                    if reader.refresh():
                        self._draw(reader)
            yield
        finally:
            self._stage = None if self._stage is stage else self._stage

    def _draw(self, reader: RunReader) -> None:
        if (stage := self._stage) and self._asked.scene:
            try:
                stage.show(reader.record, self._asked.time, self._asked.hidden)
            except Exception as error:  # A shape that cannot be drawn must not hide the tree.
                self._undrawn = f"Something is missing from the 3D view: {error!r}"

    def _frame(self, reader: RunReader, moment: Moment) -> dict[str, Any]:
        record, asked = reader.record, self._asked
        lists: dict[str, Callable[[], object]] = {
            "variables": lambda: moment.variables(asked.node),
            "log": moment.log,
            "failures": lambda: reader.timeline.failures,
            "about": reader.about,
        }
        return reader.overall() | {
            "statuses": (moment.statuses + ord("0")).tobytes().decode(),
            "reasons": moment.reasons(),
            "node": moment.node(asked.node) if asked.node in record.nodes else None,
            "list": {"name": asked.listed, "items": lists[asked.listed]()},
            "undrawn": self._undrawn,
            "layers": list(layers(record)),
            "images": list(self._pictures(record)) if asked.scene else [],
        }

    def _pictures(self, record: Record) -> Iterator[dict[str, Any]]:
        """A picture's data is left out if the page has it."""
        sent, self._images = self._images, {}
        for name, topics in layers(record).items():
            if "colour" not in topics or name in self._asked.hidden:
                continue
            if (time := self._latest(record, topics["colour"], self._asked.time)) is not None:
                self._images[name] = time
                image: dict[str, Any] = {"topic": name, "time": time}
                if sent.get(name) != time and (seen := record.sighting(topics["colour"], time)):
                    assert isinstance(seen[1], Picture)
                    image["url"] = f"data:image/jpeg;base64,{b64encode(seen[1].jpeg).decode()}"
                yield image
