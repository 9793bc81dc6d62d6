"""Times NumPy's sort, which has one thread, on the rows named as arguments."""

import sys
from functools import partial

import numpy
import timing

# As in benches/ratios/rows/order.rs.
LEN = 1 << 26


def sort() -> float:
    x = numpy.random.default_rng(1).random(LEN, dtype=numpy.float32)
    out = numpy.empty_like(x)

    # Faster than `numpy.sort`, whose result would be in fresh pages.
    def call() -> None:
        numpy.copyto(out, x)
        out.sort()

    call()
    if not (out[:-1] <= out[1:]).all():
        raise ArithmeticError("the result is not sorted")
    return timing.median_after_warm_up(partial(timing.wall_time, call, lambda: None, 1))


if __name__ == "__main__":
    rows = {"order-sort-one": {"NumPy": sort}}
    timing.report(rows, sys.argv[1:] or rows)
