"""Compares the shipped robot models with those of MuJoCo Menagerie.

    python benchmarks/kinematics.py PATH/TO/mujoco_menagerie

For random joint angles it prints how far the flanges differ, and for each link how far
Menagerie's visual meshes stick out of the shapes that Sapwood checks for collisions.
"""

import argparse
import tempfile
from pathlib import Path

import mujoco
import numpy as np

from sapwood.core.geometry import Pose
from sapwood.drivers.cell import load_cell
from sapwood.drivers.robots.assembly import build_spec

SAMPLES = 2000
GEOM = mujoco.mjtGeom
HAND_FROM_FLANGE = Pose.from_xyz_rpy(rpy=(0, 0, np.pi / 4))


class Robot:
    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data = model, mujoco.MjData(model)

    @classmethod
    def ours(cls, devices: str) -> "Robot":
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "cell.yaml")
            path.write_text(f"devices: {{{devices}}}")
            return cls(build_spec(load_cell(path)).compile())

    @classmethod
    def theirs(cls, folder: Path, name: str) -> "Robot":
        return cls(mujoco.MjModel.from_xml_path(str(next(folder.rglob(name)))))

    def move(self, q: np.ndarray) -> None:
        self.data.qpos[: len(q)] = q
        mujoco.mj_kinematics(self.model, self.data)

    def frame(self, name: str) -> Pose:
        is_site = mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_SITE, name) >= 0
        frame = self.data.site(name) if is_site else self.data.body(name)
        return Pose(frame.xpos.copy(), frame.xmat.reshape(3, 3).copy())

    def vertices(self) -> dict[str, np.ndarray]:
        """Of each body's visual meshes, in the world."""
        model, found = self.model, {}
        for geom in np.flatnonzero(
            (model.geom_type == GEOM.mjGEOM_MESH.value) & (model.geom_group == 2)
        ):
            mesh = model.mesh(model.geom_dataid[geom])
            points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            found.setdefault(model.body(model.geom_bodyid[geom]).name, []).append(
                self._geom_pose(geom).apply(points)
            )
        return {name: np.vstack(parts) for name, parts in found.items()}

    def outside(self, points: np.ndarray) -> np.ndarray:
        """How far each point is from the nearest of the model's solids."""
        distances = []
        for geom, (kind, size) in enumerate(
            zip(self.model.geom_type.tolist(), self.model.geom_size, strict=True)
        ):
            local = np.abs(self._geom_pose(geom).inverse().apply(points))
            radial = np.hypot(local[:, 0], local[:, 1])
            axial = np.maximum(local[:, 2] - size[1], 0)
            if kind == GEOM.mjGEOM_BOX.value:
                distances.append(np.linalg.norm(np.maximum(local - size, 0), axis=1))
            elif kind == GEOM.mjGEOM_CYLINDER.value:
                distances.append(np.hypot(np.maximum(radial - size[0], 0), axial))
            else:
                distances.append(np.maximum(np.hypot(radial, axial) - size[0], 0))
        return np.min(distances, axis=0)

    def _geom_pose(self, geom: int) -> Pose:
        return Pose(self.data.geom_xpos[geom], self.data.geom_xmat[geom].reshape(3, 3))


def compare_flanges(name: str, ours: Robot, theirs: Robot, frame: str, offset: Pose) -> None:
    dof = int((ours.model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value).sum())
    errors = []
    for q in np.random.default_rng(0).uniform(*ours.model.jnt_range[:dof].T, (SAMPLES, dof)):
        ours.move(q)
        theirs.move(q)
        errors.append(ours.frame("arm/flange").distance_to(theirs.frame(frame) @ offset))
    metres, radians = np.transpose(errors)
    print(
        f"{name}: flanges differ by {1000 * metres.mean():.3f} mm on average, at most "
        f"{1000 * metres.max():.3f} mm and {np.degrees(radians.max()):.4f} deg"
    )


def compare_shapes(ours: Robot, theirs: Robot, q: list[float], placed: Pose | None = None) -> None:
    ours.move(np.array(q))
    theirs.move(np.array(q[: theirs.model.nq] if placed is None else []))
    world = Pose() if placed is None else ours.frame("arm/flange") @ placed
    for body, points in theirs.vertices().items():
        outside = 1000 * ours.outside(world.apply(points))
        print(
            f"  {body:20}{outside.max():6.1f} mm out at most{(outside > 2).mean():8.1%} past 2 mm"
        )


def unround(ur5e: mujoco.MjModel) -> None:
    """Menagerie rounds each of UR's published lengths to a whole millimetre."""
    ur5e.body("shoulder_link").pos[2] = 0.1625
    ur5e.body("wrist_1_link").pos[2] = 0.3922
    ur5e.body("wrist_2_link").pos[1] = 0.1333 - 0.007
    ur5e.body("wrist_3_link").pos[2] = 0.0997
    ur5e.site("attachment_site").pos[1] = 0.0996


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("menagerie", type=Path)
    folder = parser.parse_args().menagerie

    ours, theirs = Robot.ours("arm: {model: ur5e}"), Robot.theirs(folder, "ur5e.xml")
    compare_flanges("UR5e", ours, theirs, "attachment_site", Pose())
    unround(theirs.model)
    compare_flanges("UR5e, with UR's own lengths in both", ours, theirs, "attachment_site", Pose())
    compare_shapes(ours, theirs, [0, -1.5, 1.5, -1.5, -1.5, 0])

    ours = Robot.ours("arm: {model: panda}, hand: {model: franka_hand, on: arm}")
    theirs = Robot.theirs(folder, "panda.xml")
    compare_flanges("Panda", ours, theirs, "hand", HAND_FROM_FLANGE)
    compare_shapes(ours, theirs, [0, -0.7, 0, -2.2, 0, 1.5, 0.8, 0.04, 0.04])

    print("2F-85, open:")
    ours = Robot.ours("arm: {model: ur5e}, hand: {model: robotiq_2f85, on: arm}")
    compare_shapes(ours, Robot.theirs(folder, "2f85.xml"), [0] * 6 + [0.0425] * 2, Pose())


if __name__ == "__main__":
    main()
