"""A UR controller on a loopback address, with the simulator behind it, for rehearsing a run.

    python -m sapwood.drivers.standins.ur_console CELL [SCENE]

It serves RTDE, the script port, the dashboard and the Robotiq URCap to the real client library.
It models what the driver relies on, and is no substitute for URSim or a robot.
"""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.core.problems import InvalidInput, Problem
from sapwood.drivers.cell import Cell, load_cell
from sapwood.drivers.interfaces import GripperDriver, Stop
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.sim.simulator import Simulator
from sapwood.drivers.standins.harness import Controller, Fault
from sapwood.drivers.standins.ports import Client, Ports
from sapwood.drivers.standins.robotiq import Robotiq, UrcapClient
from sapwood.drivers.standins.ur_body import Body, pose_vector
from sapwood.drivers.standins.ur_rtde import Registers, RtdeClient
from sapwood.drivers.standins.ur_script import Runtime, Script

UR = "sapwood.drivers.standins.ur:UrController"
"""For `StandIn(UR, cell=path)`."""

NORMAL, PROTECTIVE, SAFEGUARD, EMERGENCY = 1, 1 << 2, 1 << 4, 3 << 6
"""Values of `safety_status_bits`."""
COMPILE_TIME = 0.05
"""Seconds from a script's arrival until it runs."""
BANKS = ("standard_digital_output", "configurable_digital_output", "tool_digital_output")


class UrController(Controller):
    """Plays the cell's first UR. Its TCP is the cell's tool frame unless `tcp` gives another."""

    def __init__(
        self,
        host: str,
        cell: str,
        scene: str | None = None,
        seed: int = 0,
        tcp: Sequence[float] | None = None,
        unlock_delay: float = 5.0,
    ) -> None:
        self._ports = Ports(host)
        loaded = load_cell(cell)
        name = first_ur(loaded)
        simulator = Simulator(loaded, load_scene(Path(scene), loaded) if scene else None, seed)
        self._model = loaded.arms[name].model
        tool = loaded.flange_from_tool(name)
        if tcp is not None:
            tool = Pose(np.array(tcp[:3], float), rotation_from_rotvec(tcp[3:]))
        self._body = Body(simulator, loaded, name, tool)
        self._registers = Registers()
        self.set_version(None)
        self._script = Script(self._registers, pose_vector(tool), self._load)
        self._payload: list[float] = []
        self._unlock_delay = unlock_delay
        self._safety, self._stopped_at = NORMAL, -math.inf
        self._time, self._script_due = 0.0, math.inf
        self._uploads = self._inputs = self._outputs = 0
        self._slider, self._remote, self._powered = 1.0, True, True
        self._state: dict[str, Any] = {}
        self._frozen = False
        self._ports.listen(30004, lambda: RtdeClient(self._registers))
        self._ports.listen(30003, lambda: _ScriptClient(self))
        self._ports.listen(29999, lambda: _DashboardClient(self))
        self._gripper = None
        if gripper := loaded.gripper_on(name):
            fingers = simulator.drivers[gripper]
            assert isinstance(fingers, GripperDriver)
            self._gripper = served = Robotiq(fingers, loaded.grippers[gripper].description)
            self._ports.listen(63352, lambda: UrcapClient(served))

    def step(self, seconds: float) -> None:
        script, body = self._script, self._body
        self._time += seconds
        self._ports.receive()
        if self._time >= self._script_due:
            self._script_due = math.inf
            script.start()
        if script.starved(seconds):
            script.stop()
            self._stop(PROTECTIVE)
        script.cycle(at_rest=not body.velocity.any())
        self._take_io()
        playing = script.runtime is Runtime.PLAYING
        speed = script.speed * self._slider if playing and script.speed is not None else None
        simulated = body.step(seconds, speed, script.acceleration)
        if body.state.stop and self._safety == NORMAL:
            self._stop(EMERGENCY if body.state.stop is Stop.EMERGENCY else PROTECTIVE)
        if self._gripper and simulated:
            self._gripper.step(simulated)
        self._publish()
        self._ports.send()

    def motion(self) -> tuple[list[float], float]:
        state = self._body.state
        return state.q.tolist(), float(np.abs(state.dq).max())

    def details(self) -> dict[str, Any]:
        script, gripper = self._script, self._gripper
        details = {
            "program": script.runtime.name.lower(),
            "watchdog": script.watchdog < math.inf,
            "freedrive": script.guided,
            "zeroings": script.zeroings,
            "uploads": self._uploads,
            "payload": self._payload,
            "outputs": self._outputs,
            "stopped": self._safety != NORMAL,
            "wrench": self._body.state.wrench.tolist(),
        }
        if gripper:
            details |= {"width": gripper.width, "gripper_commands": gripper.commands}
        return details

    def inject(self, fault: Fault) -> None:
        if fault in (Fault.LINK_DOWN, Fault.LINK_UP):
            self._ports.plugged_in = fault is Fault.LINK_UP
        elif fault is Fault.FREEZE:
            self._frozen = True
            if self._gripper:
                self._gripper.frozen = dict(self._gripper.registers)
        else:
            self._stop(EMERGENCY if fault is Fault.EMERGENCY_STOP else PROTECTIVE)

    def set_input(self, pin: int, value: bool) -> None:
        self._inputs = self._inputs & ~(1 << pin) | value << pin

    def set_slider(self, fraction: float) -> None:
        self._slider = fraction

    def set_payload(self, mass: float) -> None:
        self._payload = [mass, 0.0, 0.0, 0.0]

    def set_remote_control(self, on: bool) -> None:
        self._remote = on

    def set_version(self, version: Sequence[int] | None, protocol: int = 2) -> None:
        """Of PolyScope, by default one that suits the model, and the newest of RTDE."""
        usual = (5, 12, 4, 0) if self._model.endswith("e") else (3, 15, 8, 0)
        self._registers.version, self._registers.protocol = tuple(version or usual), protocol

    def set_power(self, on: bool) -> None:
        self._powered = on

    def set_safeguard(self, tripped: bool) -> None:
        """When it is cleared, a paused program goes on by itself, as on the robot."""
        if tripped:
            self._stop(SAFEGUARD)
        elif self._safety == SAFEGUARD:
            self._safety = NORMAL
            if self._script.runtime is Runtime.PAUSED:
                self._script.runtime = Runtime.PLAYING

    def set_gripper_register(self, name: str, value: int) -> None:
        assert self._gripper is not None
        self._gripper.registers[name] = value

    def drop_connections(self) -> None:
        """Close every connection while staying up, which tempts ur-rtde to reconnect."""
        for client in self._ports.clients:
            self._ports.drop(client)

    def restart(self) -> None:
        """Clear every fault and setting. The arm stays where it is."""
        self.drop_connections()
        self.set_version(None)
        self._script.stop()
        self._payload = []
        self._body.arm.reset()
        self._safety, self._frozen, self._ports.plugged_in = NORMAL, False, True
        self._uploads = self._inputs = self._outputs = self._script.zeroings = 0
        self._slider, self._remote, self._powered = 1.0, True, True
        if self._gripper:
            self._gripper.frozen, self._gripper.commands = None, []
            self._gripper.registers |= {"STA": 3, "FLT": 0}

    def goal_met(self) -> bool | None:
        """Judge the scene's goal from the simulator's ground truth."""
        verdict = self._body.simulator.judge()
        return None if verdict is None else bool(verdict.met)

    def upload(self) -> None:
        """A script has arrived. In local control or in a stop, it is silently ignored."""
        self._uploads += 1
        if self._remote and self._powered and self._safety == NORMAL:
            self._script.stop()
            self._script_due = self._time + COMPILE_TIME

    def dashboard(self, line: str) -> str:
        if line == "stop":
            self._script.stop()
            return "Stopped"
        if line == "unlock protective stop":
            if self._time - self._stopped_at < self._unlock_delay:
                return "Cannot unlock protective stop until 5s after occurrence."
            if self._safety == PROTECTIVE:
                self._safety = NORMAL
                self._body.arm.reset()
                self._body.state = self._body.arm.read()
            return "Protective stop releasing"
        return {
            "PolyscopeVersion": "URSoftware " + ".".join(map(str, self._registers.version)),
            "get serial number": "20200000000",
            "get robot model": self._model.removesuffix("e").upper(),
            "is in remote control": str(self._remote).lower(),
        }.get(line, f"could not understand: '{line}'")

    def _stop(self, safety: int) -> None:
        if self._safety != EMERGENCY:
            self._safety, self._stopped_at = safety, self._time
        if self._script.runtime is Runtime.PLAYING:
            self._script.runtime = Runtime.PAUSED

    def _load(self, mass: float, centre: Array) -> None:
        self._payload = [mass, *centre.tolist()]
        self._body.arm.set_payload(mass, centre)

    def _take_io(self) -> None:
        inputs, fresh = self._registers.inputs, self._registers.fresh
        for bank, name in enumerate(BANKS):
            if name in fresh:
                mask, bits = inputs[f"{name}_mask"] << 8 * bank, inputs[name] << 8 * bank
                self._outputs = self._outputs & ~mask | bits & mask
                for io in self._body.ios:
                    for pin in (pin for pin in io.read().outputs if mask >> pin & 1):
                        io.write(pin, bool(bits >> pin & 1))
        if "speed_slider_fraction" in fresh:
            self._slider = inputs["speed_slider_fraction"]
        fresh.clear()

    def _publish(self) -> None:
        clients = [client for client in self._ports.clients if isinstance(client, RtdeClient)]
        if clients and not (self._frozen and self._state):
            signals = (pin for io in self._body.ios for pin, on in io.read().inputs.items() if on)
            self._state = self._body.outputs(torque_at_tcp=self._registers.version[0] == 3) | {
                "actual_digital_input_bits": self._inputs | sum({1 << pin for pin in signals}),
                "actual_digital_output_bits": self._outputs,
                "speed_scaling": float(self._script.runtime is Runtime.PLAYING),
                "target_speed_fraction": self._slider,
                "runtime_state": self._script.runtime,
                "payload": self._payload[0] if self._payload else 0.0,
                "robot_mode": 7 if self._powered else 3,
                "safety_status_bits": self._safety,
                "timestamp": time.monotonic(),
                **self._script.outputs,
            }
        for client in clients:
            client.publish(self._time, self._state)


class _ScriptClient(Client):
    def __init__(self, controller: UrController) -> None:
        super().__init__()
        self._controller = controller

    def receive(self) -> None:
        if self.inbox.endswith(b"\nend\n"):
            self.inbox.clear()
            self._controller.upload()


class _DashboardClient(Client):
    def __init__(self, controller: UrController) -> None:
        super().__init__()
        self._controller = controller
        self.outbox += b"Connected: Universal Robots Dashboard Server\n"

    def receive(self) -> None:
        for line in self.lines():
            self.outbox += self._controller.dashboard(line).encode() + b"\n"


def first_ur(cell: Cell) -> str:
    for name, arm in cell.arms.items():
        if arm.description.driver == "ur":
            return name
    problem = Problem(cell.position("devices"), "this cell has no UR arm", "Give one that has.")
    raise InvalidInput([problem])
