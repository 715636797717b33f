"""How pose estimation grows with the image and with the mesh, in CPU time on one core.

    python benchmarks/pose_sizes.py

The dense mesh is the carton, divided and roughened as a scan is, and it borrows the shipped
networks. Each image is a test image of `sapwood eval pose`, enlarged and cut to shape, with fresh
noise and a marker. `sapwood locate` is timed whole, in a process of its own.
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from large_inputs import RESOLUTION, TRIANGLES
from pose import milliseconds
from threadpoolctl import threadpool_limits
from trimesh.remesh import subdivide

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.files import POSE_MODELS, read_model, write_model
from sapwood.perception.pose.marker_specs import MountedMarker
from sapwood.perception.pose.markers import marker_mesh
from sapwood.perception.pose.sources import open_source
from sapwood.perception.pose.subject import Subject
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics
from sapwood.training.pose.evaluation_images import NOISE, Shots
from sapwood.training.pose.evaluation_scenes import LENS

IMAGES = 6
MARKER = MountedMarker(id=3, size="8 cm", pose=Pose())
PLACE = Pose.from_xyz_rpy((0.3, 0.13, 0.75), (2.7, 0.3, 0))


def dense_model(path: Path) -> Path:
    stored = read_model(POSE_MODELS.find("carton"))
    mesh = stored.subject.mesh
    points, faces = np.hstack([mesh.vertices, mesh.uv]), mesh.faces
    while len(faces) < TRIANGLES:
        points, faces = subdivide(points, faces)
    rough = points[:, :3] + 2e-5 * np.sin(9000 * points[:, [1, 2, 0]])
    start = time.process_time()
    subject = Subject.of(Mesh(rough, faces.astype(np.int32), None, points[:, 3:], mesh.texture))
    print(f"Lightening {len(faces):,} triangles takes {time.process_time() - start:.1f} s.")
    write_model(path, replace(stored, subject=subject))
    return path


def enlarged(colour: np.ndarray, lens: Intrinsics) -> np.ndarray:
    zoom = lens.fx / LENS.fx
    warp = np.array([[zoom, 0, lens.cx - zoom * LENS.cx], [0, zoom, lens.cy - zoom * LENS.cy]])
    image = cv2.warpAffine(colour, warp, (lens.width, lens.height))
    drawn = Stage([marker_mesh(MARKER)]).render([PLACE], lens, Pose())
    image = np.where(drawn.depth[..., None] > 0, drawn.colour, image)
    noise = np.random.default_rng(0).normal(0, NOISE, image.shape)
    return np.clip(image + noise, 0, 255).astype(np.uint8)


def locate_seconds(photograph: Path, lens: Intrinsics, option: list[str]) -> float:
    optics = f"{lens.fx},{lens.fy},{lens.cx},{lens.cy}"
    words = ["locate", photograph, "--intrinsics", optics, "--out", "found.jpg", *option]
    command = [sys.executable, "-m", "sapwood.cli", *words]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=photograph.parent) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"locate {' '.join(option)} found nothing")
    return used.ru_utime + used.ru_stime


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    series, dense = Shots(open_source("carton").mesh, [], 0), dense_model(folder / "a.safetensors")
    shots, photograph = [series.shot(number, True) for number in range(IMAGES)], folder / "a.jpg"
    width, height = RESOLUTION
    wide = Intrinsics(width, height, 2 * LENS.fx, 2 * LENS.fy, (width - 1) / 2, (height - 1) / 2)
    print(f"{'':28}{'detect, ms':>12}{'track, ms':>12}{'locate, s':>12}{'found':>8}")
    for lens in (LENS, wide):
        images = [enlarged(shot.colour, lens) for shot in shots]
        cv2.imwrite(str(photograph), images[0][..., ::-1])
        for name, sought in {"carton": "carton", "dense carton": dense, "marker": MARKER}.items():
            source, marked = open_source(sought), sought is MARKER
            guesses = [PLACE if marked else shot.camera_from_object for shot in shots]
            detects = [partial(source.detect, image, lens) for image in images]
            tracks = [
                partial(source.track, i, lens, g) for i, g in zip(images, guesses, strict=True)
            ]
            found = sum(bool(detect()) for detect in detects)
            option = ["--marker", "3,8cm"] if marked else ["--model", str(sought)]
            times = *map(milliseconds, (detects, tracks)), locate_seconds(photograph, lens, option)
            row = "".join(f"{spent:12.1f}" for spent in times)
            print(f"{f'{name}, {lens.width} x {lens.height}':28}{row}{found:3} of {IMAGES}")


if __name__ == "__main__":
    with threadpool_limits(1), TemporaryDirectory() as scratch:
        main(Path(scratch))
