"""Inputs of any size for commands.py, in shapes that each strain one part of Sapwood."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

STEP = """\
  - sequence:
      - sense: {{camera: wrist}}
        as: seen{n}
        retry: 2
      - check: len(seen{n}.objects) > {n} or arm.force < 40 N
      - move_to: {{target: {{xyz: [=arm.pose.x + {n} mm, 0, 30 cm]}}}}
        timeout: 20 s
      - log: "step {n} saw {{len(seen{n}.objects)}}"
"""
SUBTREE = """\
trees:
  count:
    params: {start: 0, limit: 1}
    tree:
      - set: {n: =start + 1}
      - {check: n > limit, optional: true}
      - wait: 10 ms
    result: =n
"""
DEPTH = 50


def _each(form: str, count: int) -> str:
    return "".join(form.format(n=n, next=n + 1) for n in range(count))


def skills(nodes: int) -> str:
    return "cell: cells/ur5e_table.yaml\ntree:\n" + _each(STEP, nodes // 5)


def wide(nodes: int) -> str:
    return "tree:\n  parallel:\n" + _each("    - wait: 100 ms\n", nodes)


def deep(nodes: int) -> str:
    chain = "{sequence: [" * (DEPTH - 1) + "{wait: 10 ms}" + "], retry: 1}" * (DEPTH - 1)
    return "tree:\n" + f"  - {chain}\n" * (nodes // DEPTH)


def calls(nodes: int) -> str:
    call = "  - {{count: {{start: {n}, limit: 7}}, as: counted}}\n"
    return SUBTREE + "tree:\n" + _each(call, nodes // 5)


def variables(nodes: int) -> str:
    steps = (
        "  - set: {{v{next}: =(v{n} + {n}) % 7}}\n"
        "  - {{wait: 10 ms, if: v{next} > 3 and v{n} < 5, optional: true}}\n"
    )
    return "tree:\n  - set: {v0: 0}\n" + _each(steps, nodes // 2)


def mistakes(nodes: int) -> str:
    """Three nodes in four are wrong."""
    steps = (
        "  - set: {{width{n}: {n} mm}}\n  - check: widht{n} > 0\n"
        "  - move_too{n}: {{target: home}}\n  - wait: {n} kg\n"
    )
    return "cell: cells/ur5e_table.yaml\ntree:\n" + _each(steps, nodes // 4)


def long_run(steps: int) -> str:
    passes = '[{set: {n: =n + 1}}, {log: "part {n}"}, {wait: 0.1 s}]'
    return f"tree:\n  - set: {{n: 0}}\n  - {{sequence: {passes}, repeat: {steps // 3}}}\n"


def short_run(_: int) -> str:
    return long_run(6)


def tests(count: int) -> str:
    head = (
        "mission: tend_machine\nparams: {cycles: 1}\nothers: succeed\n"
        "stubs: {handshake: {takes: 1 s}}\ntests:\n"
    )
    case = "  case {n}:\n    stubs: {{ask: {{result: 'no'}}}}\n    expect: {{code: check}}\n"
    return head + _each(case, count)


def photograph(pixels: int) -> Path:
    """Of a marker on a mottled wall, in the proportions of 4 to 3."""
    height = round((pixels * 3 / 4) ** 0.5)
    blots = np.random.default_rng(0).integers(150, 255, (60, 80), np.uint8)
    image = cv2.resize(blots, (height * 4 // 3, height))
    family = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_APRILTAG_36h11)
    image[180:300, 260:380] = cv2.aruco.generateImageMarker(family, 3, 120)
    cv2.imwrite(name := f"photograph-{pixels}.jpg", image)
    return Path(name)


SHAPES: dict[str, Callable[[int], str]] = {
    shape.__name__: shape for shape in (skills, wide, deep, calls, variables, mistakes)
}
