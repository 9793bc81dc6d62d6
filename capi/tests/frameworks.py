"""Shares memory with NumPy, and with PyTorch and CuPy if a GPU is required, through the example."""

import os
import sys
import unittest
from contextlib import ExitStack
from ctypes import byref, c_double, c_size_t, c_ssize_t, c_void_p, py_object, pythonapi
from typing import Any

import numpy
from fused import F32, apply, borrow, check, iw, new
from numpy.testing import assert_allclose, assert_array_equal

HAS_GPU = os.environ.get("IRONWARP_REQUIRE_GPU") == "1"
if HAS_GPU:
    import cupy
    import torch

pythonapi.PyCapsule_New.restype = py_object
VERSIONED, LEGACY = b"dltensor_versioned", b"dltensor"
ADD = 1
START = numpy.linspace(-3, 3, 6 * 8 * 10, dtype=numpy.float32).reshape(6, 8, 10)
VIEWS = {
    "whole": lambda x: x,
    "offset": lambda x: x[1:],
    "stepped": lambda x: x[1::2, 2:7, ::3],
    "transposed": lambda x: x.swapaxes(0, 2)[1:],
    "one column": lambda x: x[:, 3, 4],
    "empty": lambda x: x[:0],
}
# PyTorch has no negative strides.
REVERSED = {"reversed": lambda x: x[::-1, :, ::-2]}
# About a third of a second.
SLOW_CYCLES = 600_000_000


def model(x: Any) -> Any:
    x = numpy.asarray(x, dtype=numpy.float64)
    return numpy.exp(-x * x) * x + 1


def address(array: c_void_p) -> int | None:
    data = c_void_p()
    check(iw.iw_array_data(array, byref(data)))
    return data.value


class Producer:
    """One of our arrays, for `from_dlpack`. Its capsules are always consumed."""

    def __init__(self, array: c_void_p, place: int) -> None:
        self.array, self.place = array, place

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.place, 0

    def __dlpack__(self, stream: int | None = None, max_version: Any = None, **_: Any) -> Any:
        export = iw.iw_dlpack_export if max_version else iw.iw_dlpack_export_legacy
        tensor = c_void_p()
        check(export(self.array, c_ssize_t(stream or 0), byref(tensor)))
        return pythonapi.PyCapsule_New(tensor, VERSIONED if max_version else LEGACY, None)


def zeros(scope: ExitStack, device: c_void_p, *shape: int) -> c_void_p:
    extents = (c_size_t * len(shape))(*shape)
    return new(scope, "array", iw.iw_array_zeros, device, F32, c_size_t(len(shape)), extents)


def count(scope: ExitStack, array: c_void_p, rounds: int) -> None:
    """Queues `rounds` passes that each add 1."""
    elements = new(scope, "expr", iw.iw_expr_array, array)
    one = new(scope, "expr", iw.iw_expr_number, F32, c_double(1))
    more = new(scope, "expr", iw.iw_expr_binary, ADD, elements, one)
    for _ in range(rounds):
        check(iw.iw_expr_assign(more, array))


class Sharing(unittest.TestCase):
    def check_views(self, views: Any, upload: Any, download: Any, pointer: Any) -> None:
        """The formula changes the view's elements where they lie, and no others."""
        for name, view in views.items():
            with self.subTest(name):
                tensor, wanted = upload(START.copy()), START.astype(numpy.float64)
                view(wanted)[...] = model(view(wanted))
                apply(view(tensor))
                assert_allclose(download(tensor), wanted, rtol=1e-6)
                if view(START).size:
                    with ExitStack() as scope:
                        borrowed = borrow(scope, view(tensor))
                        self.assertEqual(address(borrowed), pointer(view(tensor)))


class NumPy(Sharing):
    def test_views(self) -> None:
        self.check_views(VIEWS | REVERSED, numpy.asarray, numpy.asarray, lambda x: x.ctypes.data)

    def test_the_array_is_held_and_then_released(self) -> None:
        array = START.copy()
        references = sys.getrefcount(array)
        with ExitStack() as scope:
            borrow(scope, array)
            self.assertEqual(sys.getrefcount(array), references + 1)
        self.assertEqual(sys.getrefcount(array), references)

    def test_what_is_refused_stays_as_it_was(self) -> None:
        fixed = START.copy()
        fixed.flags.writeable = False
        cases = {"read-only": fixed, "f64": START.astype(float), "complex": START.astype("c8")}
        for words, array in cases.items():
            references = sys.getrefcount(array)
            with self.subTest(words), self.assertRaisesRegex(RuntimeError, words):
                apply(array)
            assert_array_equal(array, START)
            self.assertEqual(sys.getrefcount(array), references)

    def test_export(self) -> None:
        with ExitStack() as scope:
            array = zeros(scope, new(scope, "device", iw.iw_device_cpu), 2, 3)
            theirs = numpy.from_dlpack(Producer(array, 1))
            count(scope, array, 2)
            self.assertEqual(theirs.ctypes.data, address(array))
        assert_array_equal(theirs, numpy.full((2, 3), 2, dtype=numpy.float32), strict=True)

    def test_read_only_survives_a_round_trip(self) -> None:
        with ExitStack() as scope:
            repeated = numpy.broadcast_to(START[0, 0, ::-1], (3, 10))
            back = numpy.from_dlpack(Producer(borrow(scope, repeated), 1))
        self.assertFalse(back.flags.writeable)
        assert_array_equal(back, repeated)


@unittest.skipUnless(HAS_GPU, "IRONWARP_REQUIRE_GPU is not 1")
class Gpu(Sharing):
    def test_pytorch_views(self) -> None:
        for place in ("cuda", "cpu"):
            self.check_views(
                VIEWS,
                lambda x, place=place: torch.from_numpy(x).to(place),
                lambda x: x.cpu().numpy(),
                lambda x: x.data_ptr(),
            )

    def test_cupy_views(self) -> None:
        self.check_views(VIEWS | REVERSED, cupy.asarray, cupy.asnumpy, lambda x: x.data.ptr)

    def check_slow_producer(self, side: Any, current: Any, tensor: Any, fill: Any) -> None:
        """`current` makes the stream `side` that of the tensor's library."""
        # The first round loads every kernel, which could hide a missing wait.
        for cycles, value in ((1, 0.25), (SLOW_CYCLES, 0.5)):
            with torch.cuda.stream(side), current:
                torch.cuda._sleep(cycles)
                fill(value)
                self.assertTrue(cycles == 1 or not side.query(), "the producer is not slow")
                apply(tensor)
            torch.cuda.synchronize()
            assert_allclose(tensor.tolist(), model(value), rtol=1e-6)

    def test_a_slow_pytorch_producer_is_waited_for(self) -> None:
        tensor, side = torch.empty(1000, device="cuda")[::2], torch.cuda.Stream()
        self.check_slow_producer(side, ExitStack(), tensor, tensor.fill_)

    def test_a_slow_cupy_producer_is_waited_for(self) -> None:
        tensor, stream = cupy.empty(1000, cupy.float32)[::2], cupy.cuda.Stream(non_blocking=True)
        self.check_slow_producer(torch.cuda.ExternalStream(stream.ptr), stream, tensor, tensor.fill)

    def test_consumers_wait_for_our_slow_work(self) -> None:
        consumers = [
            (torch, torch.cuda.stream(torch.cuda.Stream())),
            (torch, ExitStack()),
            (cupy, cupy.cuda.Stream(non_blocking=True)),
            (cupy, ExitStack()),
        ]
        for library, current in consumers:
            # Again, the first round loads the kernels.
            for rounds in (1, 300):
                with self.subTest(library.__name__, rounds=rounds), ExitStack() as scope, current:
                    gpu = new(scope, "device", iw.iw_device_cuda, c_size_t(0))
                    array = zeros(scope, gpu, 1 << 26)
                    count(scope, array, rounds)
                    theirs = library.from_dlpack(Producer(array, 2))
                    self.assertEqual(float(theirs.min()), rounds)
                    # Now, as its deleter would wait for the next round's work.
                    del theirs

    def test_memory_is_not_reused_under_a_slow_consumer(self) -> None:
        side = torch.cuda.Stream()
        for cycles in (1, SLOW_CYCLES):
            with ExitStack() as outer, torch.cuda.stream(side):
                gpu = new(outer, "device", iw.iw_device_cuda, c_size_t(0))
                with ExitStack() as scope:
                    array = zeros(scope, gpu, 1000)
                    count(scope, array, 3)
                    theirs = torch.from_dlpack(Producer(array, 2))
                torch.cuda._sleep(cycles)
                copy = theirs + 0
                del theirs
                zeros(outer, gpu, 1000)
                self.assertEqual(copy.tolist(), [3] * 1000)


if __name__ == "__main__":
    unittest.main()
