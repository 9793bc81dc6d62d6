"""Times OpenCV, with one thread, on the rows named as arguments."""

import sys
from collections.abc import Callable
from functools import partial

import cv2
import numpy
import timing

# As in benches/ratios/rows/cpu_images.rs.
FRAME = (1080, 1920, 3)
SMALLER = (1280, 720)
WINDOW = (5, 5)
SIGMA = 1.1
CALLS = 5


def measure(function: Callable[..., object]) -> float:
    frame = numpy.random.default_rng(1).integers(0, 256, FRAME, dtype=numpy.uint8)
    # It reuses its output, as ours does.
    call = partial(function, frame, dst=function(frame))
    return timing.median_after_warm_up(partial(timing.wall_time, call, lambda: None, CALLS))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    border = cv2.BORDER_REPLICATE
    functions: dict[str, Callable[..., object]] = {
        "bgr": partial(cv2.cvtColor, code=cv2.COLOR_RGB2BGR),
        "resize": partial(cv2.resize, dsize=SMALLER, interpolation=cv2.INTER_LINEAR),
        "turn": partial(cv2.rotate, rotateCode=cv2.ROTATE_90_CLOCKWISE),
        "gaussian": partial(cv2.GaussianBlur, ksize=WINDOW, sigmaX=SIGMA, borderType=border),
        "area": partial(cv2.resize, dsize=SMALLER, interpolation=cv2.INTER_AREA),
        "median": partial(cv2.medianBlur, ksize=WINDOW[0]),
        "erode": partial(cv2.erode, kernel=numpy.ones(WINDOW, numpy.uint8), borderType=border),
    }
    rows = {f"image-{key}": {"OpenCV": partial(measure, own)} for key, own in functions.items()}
    timing.report(rows, sys.argv[1:] or rows)
