"""Closed outlines in 2D, traced from silhouette images or read as points."""

from pathlib import Path

import numpy as np

from morphotype.errors import InputError
from morphotype.io.text import read_number_rows

IMAGE_SUFFIXES = (".png", ".gif", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg")
POINT_SUFFIXES = (".xy", ".txt", ".csv", ".tsv")
OUTLINE_SUFFIXES = IMAGE_SUFFIXES + POINT_SUFFIXES
TRACED_POINTS = 100  # as in the currents paper


def read_outline(path: Path) -> np.ndarray:
    """Points [n, 2] in order. An image gives 100 at even arc length, in pixels with y up."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return even_outline(_trace(path), TRACED_POINTS)
    points = read_number_rows(path)
    if points.shape[1] != 2:
        raise InputError(f"an outline needs two columns, x and y, and this has {points.shape[1]}")
    return points


def even_outline(points: np.ndarray, count: int) -> np.ndarray:
    """`count` points at even arc length around a closed outline."""
    closed = np.vstack([points, points[:1]])
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1))])
    places = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(places, along, column) for column in closed.T])


def _trace(path: Path) -> np.ndarray:
    """The outer edge of the largest shape. The background is whichever shade most of the border has."""
    from PIL import Image, ImageOps
    from skimage.measure import find_contours

    try:
        with Image.open(path) as image:
            grey, opacity = np.moveaxis(
                np.asarray(ImageOps.exif_transpose(image).convert("RGBA").convert("LA"), float), 2, 0
            )
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("the file is cut off, too large or no image; export the silhouette again") from error
    shades = opacity if np.ptp(opacity) else grey
    if not np.ptp(shades):
        raise InputError("the image is of one shade, so it shows no silhouette")
    shades = (shades - shades.min()) / np.ptp(shades)
    if np.concatenate([shades[0], shades[-1], shades[:, 0], shades[:, -1]]).mean() > 0.5:
        shades = 1 - shades
    contours = find_contours(np.pad(shades, 1), 0.5, fully_connected="high")
    rows, columns = max(contours, key=lambda line: abs(line[1:, 0] @ line[:-1, 1] - line[:-1, 0] @ line[1:, 1])).T
    return np.column_stack([columns, -rows])[:-1]
