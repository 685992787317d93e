"""Closed outlines in 2D, traced from silhouette images or read as points."""

from pathlib import Path

import numpy as np

from morphotype.errors import FaultyInputError, InputError
from morphotype.extras import from_extra
from morphotype.io.text import read_number_rows

IMAGE_SUFFIXES = (".png", ".gif", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg")
POINT_SUFFIXES = (".xy", ".txt", ".csv", ".tsv")
OUTLINE_SUFFIXES = IMAGE_SUFFIXES + POINT_SUFFIXES
TRACED_POINTS = 100  # as in the currents paper
_RECTANGULAR, _MOST_OF_THE_IMAGE = 0.97, 0.7  # a frame fills so much of its box, and spans so much of the image
_MOST_ON_THE_EDGE = 0.12  # of an outline's length: a tight crop touches the edge too
_LEAST_AREA = 0.002  # of a frame's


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
    """The outer edge of the largest shape inside any frame. The background is whichever shade most of the border has."""
    find_contours = from_extra("skimage.measure", "images", "silhouette images").find_contours
    shades = _shades(path)
    if not np.ptp(shades):
        raise InputError("the image is of one shade, so it shows no silhouette")
    shades = (shades - shades.min()) / np.ptp(shades)
    if _border(shades).mean() > 0.5:
        shades = 1 - shades
    lines = sorted(find_contours(np.pad(shades, 1), 0.5, fully_connected="high"), key=_area, reverse=True)
    low, high = np.zeros(2), np.array(shades.shape) + 1.0
    while _is_frame(lines[0], shades.shape) and lines[1:] and _area(lines[1]) > _LEAST_AREA * _area(lines[0]):
        low, high = lines[0].min(axis=0), lines.pop(0).max(axis=0)
    line = lines[0]
    is_on_edge = ((line < low + 1) | (line > high - 1)).any(axis=1)
    if (
        np.average(is_on_edge[1:] & is_on_edge[:-1], weights=np.linalg.norm(np.diff(line, axis=0), axis=1))
        > _MOST_ON_THE_EDGE
    ):
        raise FaultyInputError("the shape runs off the edge of the image; export it whole, with a margin")
    return np.column_stack([line[:-1, 1], -line[:-1, 0]])


def _shades(path: Path) -> np.ndarray:
    """Opacity, if the shape is cut out of a transparent ground; else the greys of the page."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):  # more than eight bits, which converting would clip
                return np.asarray(image, float)
            grey, opacity = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA"), float), 2, 0)
    except Image.DecompressionBombError as error:
        raise InputError("the image is too large; scale it down") from error
    except Image.UnidentifiedImageError as error:
        raise InputError("the file is no image, despite its suffix; export the silhouette again") from error
    except (OSError, ValueError) as error:
        raise InputError("the image is cut off or damaged; export the silhouette again", error) from error
    is_opaque = opacity > opacity.max() / 2
    page = np.ix_(is_opaque.any(axis=1), is_opaque.any(axis=0))
    if (
        not is_opaque.any()
        or not np.ptp(grey[is_opaque])
        or (is_opaque[page].mean() < _RECTANGULAR and _border(is_opaque).mean() < 0.5)
    ):
        return opacity
    return np.where(is_opaque[page], grey[page], np.median(_border(grey[page])[_border(is_opaque[page])]))


def _border(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _area(line: np.ndarray) -> float:
    return abs(line[1:, 0] @ line[:-1, 1] - line[:-1, 0] @ line[1:, 1]) / 2


def _is_frame(line: np.ndarray, size: tuple[int, ...]) -> bool:
    extent = np.ptp(line, axis=0)
    return bool(_area(line) > _RECTANGULAR * extent.prod() and (extent > _MOST_OF_THE_IMAGE * np.array(size)).all())
