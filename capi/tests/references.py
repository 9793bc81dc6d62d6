"""Compares resizes with Pillow's, and warps and filters with OpenCV's."""

import unittest
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import c_double, c_size_t, c_void_p
from typing import Any

import cv2
import numpy
from fused import borrow, check, iw
from PIL import Image

# From ironwarp.h.
NEAREST, BILINEAR, TRIANGLE, CATMULL_ROM, LANCZOS3, AREA = range(1, 7)
EROSION, MEDIAN, DILATION = range(1, 4)
CONSTANT, REPLICATE, REFLECT, REFLECT101 = range(1, 5)
BORDERS = {
    CONSTANT: cv2.BORDER_CONSTANT,
    REPLICATE: cv2.BORDER_REPLICATE,
    REFLECT: cv2.BORDER_REFLECT,
    REFLECT101: cv2.BORDER_REFLECT_101,
}
# Heights and widths.
SHRINKING = [
    ((480, 640), (224, 224)),
    ((97, 301), (13, 7)),
    ((64, 64), (32, 32)),
    ((9, 50), (9, 49)),
]
ENLARGING = [((23, 31), (100, 77)), ((1, 2), (3, 9))]
MIXED = [((20, 90), (50, 30))]


def noise(shape: tuple[int, int], is_binary: bool = False) -> Any:
    """Black and white overshoot the most."""
    samples = numpy.random.default_rng(1).integers(0, 256, (*shape, 3), dtype=numpy.uint8)
    return (samples > 127) * numpy.uint8(255) if is_binary else samples


def ours(function: Callable[..., int], source: Any, shape: tuple[int, int], *arguments: Any) -> Any:
    target = numpy.zeros((*shape, *source.shape[2:]), source.dtype)
    with ExitStack() as scope:
        own = [borrow(scope, it) if isinstance(it, numpy.ndarray) else it for it in arguments]
        check(function(borrow(scope, source), *own, borrow(scope, target)))
    return target


def window(values: Any) -> tuple[c_size_t, c_size_t, c_void_p]:
    return c_size_t(values.shape[1]), c_size_t(values.shape[0]), c_void_p(values.ctypes.data)


class References(unittest.TestCase):
    def assert_within(self, levels: float, found: Any, expected: Any, *case: object) -> None:
        distance = numpy.abs(found.astype(float) - numpy.asarray(expected)).max()
        self.assertLessEqual(distance, levels, case)

    def test_resizes_are_pillows(self) -> None:
        kinds = {
            TRIANGLE: Image.Resampling.BILINEAR,
            CATMULL_ROM: Image.Resampling.BICUBIC,
            LANCZOS3: Image.Resampling.LANCZOS,
        }
        for before, after in SHRINKING + ENLARGING + MIXED:
            floats = noise(before)[..., 0].astype(numpy.float32)
            for source, levels in [(noise(before), 1), (noise(before, True), 1), (floats, 1e-3)]:
                for kind, theirs in kinds.items():
                    expected = Image.fromarray(source).resize(after[::-1], theirs)
                    found = ours(iw.iw_image_resize, source, after, kind)
                    self.assert_within(levels, found, expected, before, after, kind, source.dtype)

    def test_area_is_opencvs(self) -> None:
        for before, after in SHRINKING + ENLARGING:
            expected = cv2.resize(noise(before), after[::-1], interpolation=cv2.INTER_AREA)
            self.assert_within(
                1, ours(iw.iw_image_resize, noise(before), after, AREA), expected, before
            )

    def test_warps_are_opencvs(self) -> None:
        source, shape = noise((70, 90)), (80, 100)
        matrix = numpy.array([[0.9, 0.3, -4.3], [-0.2, 1.1, 7.7], [1e-3, 2e-3, 1]])
        x, y = numpy.random.default_rng(2).uniform(-20, 110, (2, *shape)).astype(numpy.float32)
        for border, theirs in BORDERS.items():
            options = {"borderMode": theirs, "borderValue": (7, 7, 7)}
            rest = (BILINEAR, border, c_double(7))
            for rows, warp in [(2, cv2.warpAffine), (3, cv2.warpPerspective)]:
                found = ours(iw.iw_image_warp, source, shape, *window(matrix[:rows])[1:], *rest)
                self.assert_within(
                    1, found, warp(source, matrix[:rows], shape[::-1], **options), rows, border
                )
            found = ours(iw.iw_image_remap, source, shape, x, y, *rest)
            self.assert_within(
                1, found, cv2.remap(source, x, y, cv2.INTER_LINEAR, **options), border
            )

    def test_ranks_are_opencvs(self) -> None:
        shape = (60, 75)
        source, ellipse = noise(shape), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (6, 5))
        for side in (3, 5, 9):
            rest = (c_size_t(side), c_size_t(side), None, REPLICATE, c_double(0))
            self.assert_within(
                0,
                ours(iw.iw_image_rank_filter, source, shape, MEDIAN, *rest),
                cv2.medianBlur(source, side),
                side,
            )
        for border, theirs in BORDERS.items():
            for rank, function in [(EROSION, cv2.erode), (DILATION, cv2.dilate)]:
                for mask in (ellipse, numpy.ones((3, 4), numpy.uint8)):
                    width, height, flags = window(mask)
                    arguments = (width, height, None if mask.all() else flags, border, c_double(7))
                    expected = function(source, mask, borderType=theirs, borderValue=(7, 7, 7))
                    self.assert_within(
                        0,
                        ours(iw.iw_image_rank_filter, source, shape, rank, *arguments),
                        expected,
                        rank,
                        border,
                    )

    def test_sums_are_opencvs(self) -> None:
        shape, weights = (90, 110), numpy.random.default_rng(2).uniform(-0.1, 0.25, (4, 5))
        source, side = noise(shape), c_size_t(73)
        for border, theirs in BORDERS.items():
            rest = (border, c_double(0))
            found = ours(iw.iw_image_filter_weights, source, shape, *window(weights), *rest)
            self.assert_within(
                1, found, cv2.filter2D(source, -1, weights, borderType=theirs), border
            )
            found = ours(iw.iw_image_box_blur, source, shape, side, side, *rest)
            self.assert_within(1, found, cv2.blur(source, (73, 73), borderType=theirs), border)
            found = ours(iw.iw_image_gaussian_blur, source, shape, side, side, c_double(12), *rest)
            # For bytes, OpenCV's taps are in fixed point.
            expected = cv2.GaussianBlur(
                source.astype(numpy.float32), (73, 73), 12, borderType=theirs
            )
            self.assert_within(0.501, found, expected, border)


if __name__ == "__main__":
    unittest.main()
