"""Runs x = exp(-x * x) * x + 1 in place, in one pass, on any float32 tensor that has DLPack.

LD_LIBRARY_PATH=PREFIX/lib python3 fused.py
"""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_double, c_size_t, c_void_p, py_object, pythonapi
from typing import Protocol

import numpy

iw = ctypes.CDLL("libironwarp_capi.so")
iw.iw_last_error.restype = c_char_p
pythonapi.PyCapsule_GetPointer.restype = c_void_p

# From ironwarp.h and dlpack.h.
F32, NEG, SQUARE, EXP, MUL_ADD = 12, 1, 4, 16, 2
DL_CUDA, DL_CUDA_MANAGED = 2, 13
# A capsule keeps the pointer to its name, so this must stay alive.
USED = b"used_dltensor_versioned"


class Tensor(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(self, *, stream: int | None, max_version: tuple[int, int]) -> object: ...


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(iw.iw_last_error().decode())


def new(scope: ExitStack, kind: str, function: Callable[..., int], *arguments: object) -> c_void_p:
    """The device, array or expr that `function` makes. It is freed with `scope`."""
    handle = c_void_p()
    check(function(*arguments, byref(handle)))
    scope.callback(getattr(iw, f"iw_{kind}_free"), handle)
    return handle


def borrow(scope: ExitStack, tensor: Tensor) -> c_void_p:
    """An array over the tensor's memory. Freeing it waits for our work."""
    place, ordinal = tensor.__dlpack_device__()
    device, stream = None, c_void_p()
    if place in (DL_CUDA, DL_CUDA_MANAGED):
        device = new(scope, "device", iw.iw_device_cuda, c_size_t(ordinal))
        check(iw.iw_device_cuda_stream(device, byref(stream)))
    # The producer makes our stream wait for its current one.
    capsule = py_object(tensor.__dlpack__(stream=stream.value, max_version=(1, 0)))
    managed = c_void_p(pythonapi.PyCapsule_GetPointer(capsule, b"dltensor_versioned"))
    pythonapi.PyCapsule_SetName(capsule, USED)
    return new(scope, "array", iw.iw_dlpack_import, managed, device)


def apply(tensor: Tensor) -> None:
    with ExitStack() as scope:
        array = borrow(scope, tensor)
        bell = x = new(scope, "expr", iw.iw_expr_array, array)
        for operation in (SQUARE, NEG, EXP):
            bell = new(scope, "expr", iw.iw_expr_unary, operation, bell)
        one = new(scope, "expr", iw.iw_expr_number, F32, c_double(1))
        formula = new(scope, "expr", iw.iw_expr_ternary, MUL_ADD, bell, x, one)
        check(iw.iw_expr_assign(formula, array))


if __name__ == "__main__":
    matrix = numpy.arange(12, dtype=numpy.float32).reshape(3, 4) / 4
    apply(matrix[:, ::2])
    print(matrix)
