"""Coroutines that are driven by the tick, and all that they can ask of their run."""

from __future__ import annotations

import types
from collections.abc import Callable, Collection, Coroutine, Generator
from contextlib import suppress
from contextvars import Context, ContextVar
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from sapwood.core.clock import Clock
from sapwood.core.events import EventBuffer, Kind
from sapwood.core.offload import Offloader, SimulatedOffloader
from sapwood.core.resources import Resource

T = TypeVar("T")

TIME_TOLERANCE = 1e-9
"""Seconds by which a time may fall short of another and count as having reached it."""

_FOREIGN = (
    "a skill is driven by the tick and has no event loop, so it cannot await asyncio. Use "
    "`sleep`, `next_tick` or `offload` from sapwood.skills.api"
)


class Cancelled(BaseException):
    """Raised at an `await` in a skill that is being stopped. Its devices are already revoked."""


class Live(Generic[T]):
    """An input that is evaluated anew each time that `value` is read."""

    __slots__ = ("_read",)

    def __init__(self, read: Callable[[], T]) -> None:
        self._read = read

    @classmethod
    def of(cls, value: T) -> Live[T]:
        """A live input that never changes, for calling a skill from Python."""
        return cls(lambda: value)

    @property
    def value(self) -> T:
        return self._read()


class RunContext:
    """All that the tasks of one run share. Events are kept only if a `sink` is given."""

    def __init__(
        self,
        clock: Clock | None = None,
        seed: int = 0,
        offloader: Offloader | None = None,
        sink: EventBuffer | None = None,
    ) -> None:
        self.clock = clock or Clock()
        self.seed = seed
        self.offloader = offloader or SimulatedOffloader()
        self.sink = sink
        self.events = sink or EventBuffer()
        self.logs: list[str] = []
        self.metrics: dict[str, object] = {}
        self._seeds = np.random.SeedSequence(seed)

    def next_seed(self) -> np.random.SeedSequence:
        """A seed that is independent of all others in the run."""
        return self._seeds.spawn(1)[0]


class Activity:
    """Whoever is executing now: its run, the devices that it may command, and its generator."""

    __slots__ = ("_generator", "context", "held", "revoked", "warned")

    def __init__(self, context: RunContext, held: Collection[Resource] = ()) -> None:
        self.context = context
        self.held = held
        self.revoked = self.warned = False
        self._generator: np.random.Generator | None = None

    @property
    def generator(self) -> np.random.Generator:
        if self._generator is None:
            self._generator = np.random.default_rng(self.context.next_seed())
        return self._generator


current_activity: ContextVar[Activity] = ContextVar("current_activity")
_job_generator: ContextVar[np.random.Generator] = ContextVar("job_generator")
_NEXT_TICK = object()


class Task(Activity, Generic[T]):
    """One coroutine, advanced by one `step` in each tick."""

    __slots__ = ("_coroutine", "_interrupt", "done", "result")
    result: T

    def __init__(
        self,
        coroutine: Coroutine[Any, Any, T],
        context: RunContext,
        held: Collection[Resource] = (),
    ) -> None:
        super().__init__(context, held)
        self._coroutine = coroutine
        self._interrupt: BaseException | None = None
        self.done = False

    def step(self) -> bool:
        """Run to the next `await`. Returns `done`, and raises whatever the coroutine raises.

        A cancelled task that ends with `Cancelled` is just done, and has no `result`.
        """
        token = current_activity.set(self)
        try:
            if self._interrupt is None:
                awaited = self._coroutine.send(None)
            else:
                interrupt, self._interrupt = self._interrupt, None
                awaited = self._coroutine.throw(interrupt)
            if awaited is not _NEXT_TICK:
                self.check_awaited(awaited)
            return False
        except StopIteration as stop:
            self.done, self.result = True, stop.value
        except BaseException as error:
            self.done = True
            if not (self.revoked and isinstance(error, Cancelled)):
                raise clarified(error)  # noqa: B904
        finally:
            current_activity.reset(token)
        return True

    def cancel(self) -> None:
        """Revoke the task's devices now, and raise `Cancelled` in it at its next step."""
        if not self.revoked:
            self.revoked, self._interrupt = True, Cancelled()

    def abandon(self) -> None:
        """Give up on a task that does not end."""
        self.revoked = self.done = True
        token = current_activity.set(self)
        with suppress(BaseException):
            self._coroutine.close()
        current_activity.reset(token)

    def check_awaited(self, awaited: object) -> None:
        """Raise unless the coroutine waits for the next tick, and not for some event loop."""
        if awaited is not _NEXT_TICK:
            error = TypeError(_FOREIGN)
            with suppress(BaseException):
                self._coroutine.throw(error)  # So that it carries the line of the `await`.
            self.abandon()
            raise error


def clarified(error: BaseException) -> BaseException:
    """The error, or a plainer one if it is asyncio's complaint that there is no event loop."""
    if isinstance(error, RuntimeError) and "no running event loop" in str(error):
        return TypeError(_FOREIGN).with_traceback(error.__traceback__)
    return error


def _current() -> Activity:
    try:
        return current_activity.get()
    except LookupError:
        raise RuntimeError(
            "this works only in a running skill, and not in a function given to `offload`"
        ) from None


@types.coroutine
def next_tick() -> Generator[object, None, None]:
    """Report RUNNING, and go on in the next tick."""
    yield _NEXT_TICK


async def sleep(seconds: float) -> None:
    """Wait on the mission's clock, which stands still during a hold."""
    clock = _current().context.clock
    end = clock.now + seconds - TIME_TOLERANCE
    while clock.now < end:
        await next_tick()


def now() -> float:
    """The mission's time, in seconds from its start."""
    return _current().context.clock.now


def stamp() -> float:
    """This tick's time on the devices' time base."""
    return _current().context.clock.stamp


def period() -> float:
    """The seconds from one tick to the next."""
    return _current().context.clock.period


def rng() -> np.random.Generator:
    """A generator seeded from the run's seed. Each offloaded job has its own."""
    return _job_generator.get(None) or _current().generator


def log(text: str) -> None:
    """Add a line to the run's log."""
    context = _current().context
    context.logs.append(str(text))
    context.events.note(Kind.LOG, str(text))


def metric(name: str, value: object) -> None:
    """Report a figure. The run's report has the last value, and the record has them all."""
    context = _current().context
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    context.metrics[name] = value
    context.events.note(Kind.METRIC, name, value)


def publish(topic: str, value: object) -> None:
    """Put a scan, cloud, pose or mesh into the record."""
    context = _current().context
    if context.sink is not None:
        context.sink.note(Kind.PUBLISHED, topic, value)


def require(resource: Resource) -> None:
    """Raise unless the running skill may command this device. Every command calls it first."""
    activity = _current()
    if activity.revoked:
        if not activity.warned:
            activity.warned = True
            log(f"A skill that was being stopped may not command {resource.name}; use `finally:`.")
        raise Cancelled
    if resource not in activity.held:
        raise RuntimeError(
            f"this skill commands {resource.name} without holding it. Take it as a parameter of "
            f"type {type(resource).__name__}"
        )


async def offload(
    fn: Callable[..., T], /, *args: Any, latency: float = 0.05, process: bool = False, **kwargs: Any
) -> T:
    """Call `fn` off the tick, and return or raise what it does.

    In simulation the result comes after `latency` seconds. Work that holds the interpreter's lock
    needs `process=True`, and then `fn`, its arguments and its result must be picklable. If the
    skill is stopped meanwhile, the result is dropped.
    """
    context = _current().context
    job = partial(_run_job, partial(fn, *args, **kwargs), context.next_seed())
    future = context.offloader.submit(job, process=process)
    if context.offloader.simulated:
        await sleep(latency)
    while not future.done():
        await next_tick()
    return future.result()


def _run_job(call: Callable[[], T], seed: np.random.SeedSequence) -> T:
    """Call with its own generator and no access to the run, wherever it executes."""
    apart = Context()
    apart.run(_job_generator.set, np.random.default_rng(seed))
    return apart.run(call)
