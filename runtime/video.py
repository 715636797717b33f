"""Films a simulated run, with the running step as a caption."""

import subprocess
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
from PIL import Image, ImageDraw, ImageFont

from sapwood.drivers.sim.simulator import Simulator
from sapwood.runtime.session import Session

WIDTH, HEIGHT = 720, 480
FRAME_RATE = 12.5
LAST_FRAME_SECONDS = 1.5

_H264 = ["-pix_fmt", "yuv420p", "-crf", "20"]
_PALETTE = "split[a][b];[a]palettegen=stats_mode=full[p];[b][p]paletteuse=dither=none"
ENCODINGS = {".mp4": _H264, ".gif": ["-vf", _PALETTE], ".png": ["-update", "1"]}


class Film:
    """Watches a session, and makes an .mp4 or .gif of it at true speed, or a .png of its end."""

    def __init__(self, path: Path, simulator: Simulator) -> None:
        self._path, self._simulator = path, simulator
        self._animated = path.suffix.lower() != ".png"
        self._next_frame = simulator.time
        self._font = ImageFont.load_default(18)
        source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {FRAME_RATE} -i -".split()
        output = [*ENCODINGS[path.suffix.lower()], f"file:{path}"]
        self._encoder = subprocess.Popen(
            [imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error", *source, *output],
            stdin=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C ends the run, and the film is then finished.
        )

    def __call__(self, session: Session) -> None:
        if self._animated and self._simulator.time >= self._next_frame:
            self._next_frame += 1 / FRAME_RATE
            tip = session.engine.root.tip()
            self._add(f"{session.clock.now:.1f} s   {session.hold or (tip.name if tip else '')}", 1)

    def end(self, caption: str) -> list[str]:
        """Finish the file. Returns why there is none, if ffmpeg could not write it."""
        self._add(caption, round(LAST_FRAME_SECONDS * FRAME_RATE) if self._animated else 1)
        self.close()
        return [f"ffmpeg could not write {self._path}"] if self._encoder.returncode else []

    def close(self) -> None:
        if self._encoder.returncode is None:
            self._encoder.communicate()

    def _add(self, caption: str, frames: int) -> None:
        image = Image.fromarray(self._simulator.render(WIDTH, HEIGHT))
        draw = ImageDraw.Draw(image, "RGBA")
        draw.rectangle((0, HEIGHT - 34, WIDTH, HEIGHT), fill=(20, 24, 28, 190))
        draw.text((12, HEIGHT - 17), " ".join(caption.split()), font=self._font, anchor="lm")
        assert self._encoder.stdin is not None
        with suppress(BrokenPipeError):  # A full disk costs the film, and not the run.
            self._encoder.stdin.write(image.tobytes() * frames)
