"""The materials and textures that a mesh file names, however its exporter wrote their names."""

import io
import re
from pathlib import Path

from PIL import Image
from trimesh.resolvers import FilePathResolver

_MAP_OPTIONS = re.compile(r"^(-[a-z]+(\s+(on|off|[-+.\d]+))+\s+)+")
"""Such as `-s 1 1 1`, which may stand before a texture's name."""


class Assets(FilePathResolver):  # type: ignore[misc]
    """Fetches them for trimesh, and keeps the faults that it would pass over in silence."""

    def __init__(self, mesh: Path) -> None:
        super().__init__(str(mesh))
        self.mesh = mesh
        self.faults: list[str] = []
        """Each has its cause on the first line, and a suggestion on the second."""

    def get(self, name: str) -> bytes:
        name = _MAP_OPTIONS.sub("", name.strip()).replace("\\", "/")
        try:
            content: bytes = super().get(name)
        except (OSError, ValueError):
            self.faults.append(
                f"the texture is missing: {self.mesh.name} needs {name}, which is not in its "
                "folder\nPut it beside the mesh, or correct the name."
            )
            raise
        if name.lower().endswith(".mtl"):
            return content.decode("utf-8-sig", errors="replace").encode()
        if Path(name).suffix.lower() in Image.registered_extensions():
            try:
                Image.open(io.BytesIO(content)).load()
            except (OSError, SyntaxError, Image.DecompressionBombError):
                self.faults.append(
                    f"the texture {name} cannot be read\nSave it again as PNG or JPEG."
                )
                raise
        return content
