"""A cupboard written as PartNet-Mobility writes them, and a hand that pulls handles."""

import numpy as np
import trimesh

from sapwood.core.geometry import Pose
from support.sim import FRANKA, take_to

FACING = FRANKA.replace(
    "{model: fr3}", "{model: fr3, poses: {home: {joints: [0, -0.6, 0, -2.3, 0, 3.27, 0.785]}}}"
)
"""A Franka whose hand points along +x."""

JOINT = """
<joint name="{name}" type="{kind}"><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="0 1 0"/>
<child link="{child}"/><parent link="{parent}"/>{limit}</joint>"""


def box(low, high):
    return trimesh.creation.box(bounds=[low, high])


def write_cupboard(folder):
    """Twice life size, y up and facing +z, with no masses. Its door is 40 cm wide at life size.

    The carcass is one file, the door and its handle are another, and its back is a flat sheet.
    """
    (folder / "textured_objs").mkdir()
    walls = [box((x, -0.5, -0.3), (x + 0.04, 0.5, 0.3)) for x in (-0.4, 0.36)]
    walls += [box((-0.36, y, -0.29), (0.36, y + 0.04, 0.31)) for y in (-0.499, 0.459)]
    posts = [box((0.285, y, 0.33), (0.315, y + 0.03, 0.42)) for y in (-0.15, 0.12)]
    door = [box((-0.4, -0.5, 0.3), (0.4, 0.5, 0.34)), *posts]
    door.append(box((0.28, -0.16, 0.42), (0.32, 0.16, 0.45)))
    corners = [(x, y, -0.3) for x in (-0.4, 0.4) for y in (-0.5, 0.5)]
    meshes = {
        "carcass": trimesh.util.concatenate(walls),
        "back": trimesh.Trimesh(corners, [(0, 1, 2), (1, 3, 2)]),
        "sliver": trimesh.Trimesh(corners[:3], [(0, 1, 2)]),
        "door": trimesh.util.concatenate(door),
        "dial": box((-0.02, 0.5, -0.02), (0.02, 0.54, 0.02)),
    }
    for name, mesh in meshes.items():
        mesh.export(folder / "textured_objs" / f"{name}.obj")

    def link(name, files, xyz="0 0 0"):
        shapes = [
            f'<{tag} name="piece-1"><origin xyz="{xyz}"/><geometry>'
            f'<mesh filename="textured_objs/{file}.obj"/></geometry></{tag}>'
            for tag in ("visual", "collision")
            for file in files
        ]
        return f'<link name="{name}">{"".join(shapes)}</link>'

    def joint(name, kind, child, parent, xyz="0 0 0", rpy="0 0 0", limit=""):
        return JOINT.format(**locals())

    limit = '<limit lower="-1.5708" upper="0"/>'
    parts = [
        '<link name="base"/>',
        link("link_0", ["door"], "0.4 0 -0.3"),
        joint("joint_0", "revolute", "link_0", "link_1", "-0.4 0 0.3", limit=limit),
        link("link_1", ["carcass", "back", "sliver"]),
        joint("joint_1", "fixed", "link_1", "base", rpy="1.570796 0 -1.570796"),
        link("link_2", ["dial"]),
        joint("joint_2", "revolute", "link_2", "link_1", limit=limit),
    ]
    path = folder / "mobility.urdf"
    path.write_text(f'<?xml version="1.0" ?>\n<robot name="partnet">{"".join(parts)}</robot>')
    return path


def pull(sim, grip, closing, distance):
    """Grip a handle that faces -x, with the fingers closing along a direction, and pull."""
    approach = np.array([1.0, 0, 0])
    tool = Pose(np.array(grip), np.column_stack([np.cross(closing, approach), closing, approach]))
    take_to(sim, tool.shifted((-0.1, 0, 0)), 4.5)
    take_to(sim, tool, 1.5)
    sim.drivers["gripper"].grasp(60.0, 0.1)
    sim.step(1.0)
    take_to(sim, tool.shifted((-distance, 0, 0)), 3.0 if distance else 0.0)
    return tool
