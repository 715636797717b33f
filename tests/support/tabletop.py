"""Noisy scans of things on a table, drawn without a simulator."""

from dataclasses import replace

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.drivers.robots.catalogue import GRIPPERS
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.hand import Hand
from sapwood.perception.rasteriser import looking_at, render
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.segmentation import segment, view_of
from sapwood.perception.shapes.household import open_box
from sapwood.perception.shapes.surfaces import box_mesh
from sapwood.perception.shapes.sweeps import lathe

RED, BLUE, GREEN, WHITE = (200, 30, 30), (30, 60, 200), (40, 170, 60), (235, 235, 235)
VGA = Intrinsics(640, 480, 617.0, 617.0, 319.5, 239.5)
HD = Intrinsics(1280, 720, 925.0, 925.0, 639.5, 359.5)
_MODEL = GRIPPERS["robotiq_2f85"]
HAND = Hand(
    _MODEL.stroke, np.array([(b.low, b.high) for b in (_MODEL.finger, _MODEL.knuckle, _MODEL.palm)])
)


def standing(mesh, x, y, yaw=0.0, colour=RED, z=0.0, roll=0.0):
    """The mesh, painted, with its lowest point at height z."""
    vertices = Pose.from_xyz_rpy(rpy=(roll, 0, yaw)).apply(mesh.vertices)
    vertices += (x, y, z - vertices[:, 2].min())
    return replace(mesh if colour is None else mesh.painted(colour), vertices=vertices)


def block(size, x, y, yaw=0.0, colour=RED, z=0.0):
    return standing(box_mesh(size), x, y, yaw, colour, z)


def bin_at(x, y, yaw=0.0, seed=0, length=0.28, width=0.2, height=0.09):
    shape = open_box(np.random.default_rng(seed), length=length, width=width, height=height)
    return standing(shape.mesh, x, y, yaw, (70, 90, 120))


def tub(radius, height, taper=1.0, squash=1.0, sides=48):
    """An open bin whose rim is a circle, an oval or a polygon."""
    foot, wall = taper * radius, 0.005
    profile = [(foot, 0), (radius, height), (radius - wall, height), (foot - wall, wall)]
    mesh = lathe(np.array(profile), sides)
    return replace(mesh, vertices=mesh.vertices * (1, squash, 1))


def scan_of(meshes, eye=(0.3, 0, 0.7), at=(0.5, 0, 0), lens=VGA, table=Pose(), seed=0):  # noqa: B008
    """A scan of the meshes on a table. `table` moves the table and all that is on it."""
    top = block((1.2, 1.2, 0.04), 0.4, 0, colour=(170, 160, 140), z=-0.04)
    camera = looking_at(eye, at)
    image = render([mesh.moved(table) for mesh in (top, *meshes)], lens, camera)
    depth = noisy_depth(image.depth, lens, np.random.default_rng(seed), DepthNoise())
    return Scan(image.colour, depth, lens, camera, 1.0)


def nothing(points):
    return np.zeros(len(points), bool)


def on_declared_table(points):
    return (points[:, 2] < 0.01) & (points[:, 2] > -0.05)


def seen_in(*scans, on_obstacle=on_declared_table):
    return segment([view_of(scan, nothing) for scan in scans], on_obstacle)[0]


def see(meshes, **settings):
    return seen_in(scan_of(meshes, **settings))
