"""The ChArUco board: its picture, a sheet to print, and finding it in an image."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.calibration.sighting import COLUMNS, ROWS, SQUARE, Sighting
from sapwood.perception.scan import Intrinsics

MIN_CORNERS = 12
"""Of the 40. Fewer give a pose that can flip."""
REFINING_WINDOW = 0.2
"""Half the side of the patch in which a corner is refined, in squares. Markers lie beyond it."""
PIXELS_PER_METRE = 20_000
SHEET = (0.279, 0.210)
"""The part that A4 and Letter paper have in common, in metres."""


def _board(square: float) -> Any:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard((COLUMNS, ROWS), square, 0.6 * square, markers)


def picture(pixels_per_square: int) -> NDArray[np.uint8]:
    """The squares alone, in grey, with no margin."""
    size = (COLUMNS * pixels_per_square, ROWS * pixels_per_square)
    return np.asarray(_board(SQUARE).generateImage(size), np.uint8)


def write_sheet(path: Path) -> None:
    """A PDF that has the right size when printed at 100%."""
    width, height = (round(side * PIXELS_PER_METRE) for side in SHEET)
    squares = Image.fromarray(picture(round(SQUARE * PIXELS_PER_METRE)))
    sheet = Image.new("L", (width, height), 255)
    sheet.paste(squares, ((width - squares.width) // 2, (height - squares.height) // 2))
    caption = (
        f"Print at 100% and glue to something flat. A square is {SQUARE * 1000:g} mm, "
        f"so the pattern is {COLUMNS * SQUARE * 1000:g} mm wide."
    )
    place, font = (width / 2, height - 0.011 * PIXELS_PER_METRE), ImageFont.load_default(70)
    ImageDraw.Draw(sheet).text(place, caption, font=font, anchor="mm")
    crisp = sheet.convert("1", dither=Image.Dither.NONE)
    crisp.save(path, "PDF", resolution=PIXELS_PER_METRE * 0.0254)


def find_board(colour: NDArray[np.uint8], lens: Intrinsics, square: float = SQUARE) -> Sighting:
    """Fails with `no_board` unless enough of its corners are seen."""
    board, grey = _board(square), cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    settings = cv2.aruco.CharucoParameters()
    settings.tryRefineMarkers = True  # Or most markers of a blurred board go unread.
    found, ids, _, _ = cv2.aruco.CharucoDetector(board, settings).detectBoard(grey)
    count = 0 if ids is None else len(ids)
    if count < MIN_CORNERS or board.checkCharucoCornersCollinear(ids):
        reason = f"the camera sees {count} corners of the board, and needs {MIN_CORNERS}"
        raise Failure(
            f"{reason}. Bring the board nearer, into view and into even light", "no_board"
        )
    centre = np.array([COLUMNS, ROWS, 0]) * square / 2
    corners = np.asarray(board.getChessboardCorners(), float)[ids.ravel()] - centre
    pixels = _refined(grey, np.asarray(found, np.float32).reshape(-1, 2))
    _, turn, shift = cv2.solvePnP(corners, pixels, lens.matrix, None, flags=cv2.SOLVEPNP_SQPNP)
    turn, shift = cv2.solvePnPRefineLM(corners, pixels, lens.matrix, None, turn, shift)
    return Sighting(corners, pixels, lens, Pose(shift.ravel(), rotation_from_rotvec(turn.ravel())))


def _refined(grey: NDArray[np.uint8], pixels: NDArray[np.float32]) -> NDArray[np.float64]:
    """The detector's corners can be half a pixel off. This puts pixel centres at whole numbers."""
    gaps = np.linalg.norm(pixels[:, None] - pixels, axis=2)
    half = max(2, round(REFINING_WINDOW * float(np.median(np.sort(gaps, axis=1)[:, 1]))))
    until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 50, 0.001)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    return np.asarray(cv2.cornerSubPix(smooth, pixels, (half, half), (-1, -1), until), float)
