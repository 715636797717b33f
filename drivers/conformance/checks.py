"""The checks, each a function of an open driver on a bench, named for what it promises."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from sapwood.drivers.conformance.bench import LONGEST_CALL, SPEED, STOP_TIME, Bench, expect
from sapwood.drivers.interfaces import (
    ArmDriver,
    BaseDriver,
    CameraDriver,
    Driver,
    Freedrive,
    GripperDriver,
    Impedance,
    IoDriver,
)

Check = Callable[[Bench], None]
CHECKS: list[tuple[tuple[type, ...], Check]] = []
"""In the order in which they run, each with the kinds of driver that it is for."""

OLDEST_STATE = 0.5
"""Seconds."""
MEDIAN_READ = 0.002
"""Seconds. A read that usually takes longer waits for the device."""
CREEP = 0.002
"""Radians or metres that a device at rest may seem to move."""
FINGER_SPEED, GRIP_FORCE = 0.05, 40.0
"""Metres a second, and newtons."""
OPEN, HALF_OPEN, WIDTH_TOLERANCE = 0.06, 0.04, 0.002
"""Metres."""


def check(*kinds: type) -> Callable[[Check], Check]:
    def register(function: Check) -> Check:
        CHECKS.append((kinds, function))
        return function

    return register


def _stamp(state: Any) -> float:
    return float(getattr(state, "stamp", state))


def _stays_still(bench: Bench, complaint: str) -> None:
    start = bench.read()
    expect(np.abs(bench.travel(start, bench.run(0.15))).max() < CREEP, complaint)


@check(ArmDriver, BaseDriver)
def opens_at_rest_with_a_sound_state(bench: Bench) -> None:
    state = bench.read()
    values = [getattr(state, f.name) for f in dataclasses.fields(state) if f.name != "stop"]
    expect(np.isfinite(np.hstack(values)).all(), f"the state is not finite: {state}")
    expect(state.stop is None, f"the device reports a stop: {state.stop}")
    if isinstance(bench.driver, ArmDriver):
        expect(state.q.shape == state.dq.shape, "q and dq differ in length")
        expect(state.wrench.shape == (6,), "the wrench is not six numbers")
        expect(0 < state.speed_scale <= 1, f"the speed scale is {state.speed_scale}")
    _stays_still(bench, "it moves before any command")


@check(GripperDriver)
def opens_without_moving_the_fingers(bench: Bench) -> None:
    start = bench.read()
    expect(not start.moving, "`moving` is true before any command")
    expect(abs(bench.run(0.2).width - start.width) < WIDTH_TOLERANCE, "the fingers move unasked")


@check(Driver)
def describes_itself_in_text(bench: Bench) -> None:
    about = bench.driver.about()
    expect(all(isinstance(x, str) for pair in about.items() for x in pair), f"about() is {about}")


@check(Driver)
def stamps_are_recent_and_advance(bench: Bench) -> None:
    stamps = [_stamp(bench.read())]
    for _ in range(30):
        bench.tick()
        before, stamp, after = bench.now(), _stamp(bench.read()), bench.now()
        expect(stamp <= after + 1e-6, f"a stamp is {stamp - after:.3g} s in the future")
        expect(stamp > before - OLDEST_STATE, f"a stamp is {before - stamp:.3g} s old")
        expect(stamp >= stamps[-1], "the stamps went backwards")
        stamps.append(stamp)
    expect(stamps[-1] > stamps[0], "the stamps do not advance")


@check(Driver)
def reading_does_not_wait(bench: Bench) -> None:
    times = []
    for _ in range(9):
        began = time.perf_counter()
        bench.read()
        times.append(time.perf_counter() - began)
        bench.driver.heartbeat()
    expect(np.median(times) < MEDIAN_READ, f"a read takes {1000 * np.median(times):.1f} ms")


@check(ArmDriver, BaseDriver)
def moves_as_told_and_halts(bench: Bench) -> None:
    for axis, speed in ((0, SPEED), (bench.axes - 1, -SPEED)):
        start = bench.read()
        before = bench.velocity(start)
        bench.start_moving(axis, speed)
        expect((bench.velocity(start) == before).all(), "a later read changed an earlier state")
        state = bench.run(0.1, lambda: bench.command(axis, speed, 3 * STOP_TIME))  # noqa: B023
        expect(bench.velocity(state)[axis] / speed < 1.3, f"axis {axis} moves faster than told")
        bench.driver.halt()
        expect(bench.until(bench.at_rest, STOP_TIME), f"it still moves {STOP_TIME} s after halt()")
        travel = bench.travel(start, bench.read()) / np.sign(speed)
        expect(travel[axis] > CREEP, f"axis {axis} reports a velocity, but did not go that way")
        expect(np.abs(np.delete(travel, axis)).max() < 0.3 * travel[axis], "another axis moved")
        _stays_still(bench, "it moved again after halt()")


@check(ArmDriver, BaseDriver)
def commands_expire(bench: Bench) -> None:
    bench.start_moving(0, -SPEED)
    expect(bench.until(bench.at_rest, STOP_TIME), f"it still moves {STOP_TIME} s after a command")
    _stays_still(bench, "it moved again after its command had expired")


@check(ArmDriver, BaseDriver)
def resetting_moves_nothing(bench: Bench) -> None:
    bench.driver.reset()
    _stays_still(bench, "it moved after reset()")


@check(ArmDriver)
def tool_pose_is_rigid_and_follows_the_joints(bench: Bench) -> None:
    if (start := bench.driver.reported_tool_pose()) is None:
        return
    expect(np.allclose(start.rotation @ start.rotation.T, np.eye(3), atol=1e-4), "it is not rigid")
    expect(np.linalg.norm(start.position) < 5, "it is not in metres")
    first = bench.read()
    bench.start_moving(0)
    bench.run(0.1, lambda: bench.command(0, SPEED))
    bench.driver.halt()
    bench.until(bench.at_rest, STOP_TIME)
    turned = bench.travel(first, bench.run(0.05))[0]
    seen = start.distance_to(bench.driver.reported_tool_pose())[1]
    expect(abs(seen - turned) < 0.3 * turned, f"it turned {seen:.3g} rad, the joint {turned:.3g}")


@check(Impedance)
def spring_pulls_the_tool_and_ends_on_halt(bench: Bench) -> None:
    driver = bench.driver
    if (start := driver.reported_tool_pose()) is None:
        return
    goal = start.shifted((0, 0, 0.02))
    pulled = bench.until(
        lambda _: driver.reported_tool_pose().z - start.z > 0.01,
        3.0,
        lambda: driver.command_impedance(goal, (1000.0, 30.0), 0.1),
    )
    driver.halt()
    expect(pulled, "the tool did not go half of the way to a pose 2 cm above it")
    bench.run(STOP_TIME)
    expect(bench.until(bench.at_rest, STOP_TIME), "it does not come to rest after halt()")
    bench.start_moving(0, -SPEED)


@check(Freedrive)
def takes_commands_again_after_freedrive(bench: Bench) -> None:
    bench.driver.set_freedrive(True)
    bench.run(0.1)
    bench.driver.set_freedrive(False)
    bench.run(0.1)
    bench.start_moving()


def _fingers_arrive(bench: Bench, width: float) -> None:
    bench.driver.move(width, FINGER_SPEED)
    expect(bench.read().moving, "`moving` is false just after move()")
    expect(bench.until(lambda state: not state.moving, 5.0), "`moving` stays true")
    reached = bench.read().width
    expect(abs(reached - width) < WIDTH_TOLERANCE, f"it ended at {reached:.4f} m, not {width} m")


@check(GripperDriver)
def fingers_go_where_they_are_told(bench: Bench) -> None:
    _fingers_arrive(bench, HALF_OPEN)
    _fingers_arrive(bench, OPEN)


@check(GripperDriver)
def fingers_halt(bench: Bench) -> None:
    start = bench.read().width
    bench.driver.move(0.0, FINGER_SPEED)
    bench.until(lambda state: state.width < start - WIDTH_TOLERANCE, 2.0)
    bench.driver.halt()
    expect(bench.until(lambda state: not state.moving, 2 * STOP_TIME), "`moving` stays true")
    expect(bench.run(0.1).width > start / 4, "the fingers went on closing")


@check(GripperDriver)
def empty_grasp_closes_and_stays_closed(bench: Bench) -> None:
    bench.driver.grasp(GRIP_FORCE, FINGER_SPEED)
    expect(bench.read().moving, "`moving` is false just after grasp()")
    expect(bench.until(lambda state: not state.moving, 5.0), "`moving` stays true")
    bench.driver.halt()
    width = bench.run(0.2).width
    expect(abs(width) < WIDTH_TOLERANCE, f"the fingers are {width:.4f} m apart")


@check(CameraDriver)
def frames_fit_the_intrinsics(bench: Bench) -> None:
    lens, frame = bench.driver.intrinsics, bench.driver.latest()
    size = (lens.height, lens.width)
    expect(
        lens.fx > 0 and lens.fy > 0 and 0 < lens.cx < size[1] and 0 < lens.cy < size[0], f"{lens}"
    )
    expect(frame.colour.shape == (*size, 3) and frame.colour.dtype == np.uint8, "colour is not RGB")
    expect(frame.depth.shape == size and frame.depth.dtype == np.float32, "depth is not float32")
    expect(((frame.depth >= 0) & (frame.depth < 100)).all(), "depth is not finite, or not metres")


@check(CameraDriver)
def frames_are_new_and_the_callers_to_keep(bench: Bench) -> None:
    announced, frame = bench.read(), bench.driver.latest()
    expect(frame.stamp >= announced, "latest() is older than latest_stamp()")
    colour, depth = frame.colour.copy(), frame.depth.copy()
    for _ in range(4):
        last = bench.driver.latest().stamp
        expect(bench.until(lambda stamp: stamp > last, 2.0), "no new frame came")  # noqa: B023
    kept = np.array_equal(colour, frame.colour) and np.array_equal(depth, frame.depth)
    expect(kept, "a later frame overwrote an earlier one")


@check(IoDriver)
def outputs_read_back(bench: Bench) -> None:
    before = dict(bench.read().outputs)
    for pin, was in list(before.items())[:2]:
        for value in (not was, was):
            bench.driver.write(pin, value)
            wanted = before | {pin: value}
            seen = bench.until(lambda state: dict(state.outputs) == wanted, 1.0)  # noqa: B023
            expect(seen, f"after write({pin}, {value}) the outputs are {bench.read().outputs}")


@check(ArmDriver, BaseDriver, GripperDriver)
def halting_does_not_wait(bench: Bench) -> None:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        bench.driver.halt()
        times.append(time.perf_counter() - began)
        bench.tick()
    expect(min(times) < LONGEST_CALL / 10, f"halt() takes {1000 * min(times):.0f} ms")
