"""Checks the results of benches/programs against NumPy's, and then checks and times the peers.

The folder holds one for each program, with its inputs and our results. A line of output has a
program, a peer, and the seconds of its first call and of a later one. Complaints go to stderr.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import programs_numpy
from programs_numpy import Array, Results
from timing import LAUNCHES_BETWEEN_EVENTS, Call, median_after_warm_up, wall_time

# By a float's bytes, the largest error as a share of the largest value. cuDNN convolves in TF32.
TOLERANCES = {4: 2e-3, 8: 1e-7}
# Rounding may settle a near tie the other way.
SHARE_OF_OTHER_INDICES = 1e-5

# A name, a run, a wait for it, and what brings a result to the host.
Peer = tuple[str, Callable[[], Results], Call, Callable[[Any], Array]]


def load(folder: Path, kind: str) -> list[Array]:
    return [numpy.load(path) for path in sorted(folder.glob(f"{kind}-*.npy"))]


def check(found: list[Array], expected: Results, size: int) -> None:
    for nth, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        if ours.shape != theirs.shape:
            raise ValueError(f"result {nth} has shape {ours.shape}, not {theirs.shape}")
        if theirs.dtype.kind == "f":
            error, bound = abs(ours - theirs).max() / abs(theirs).max(), TOLERANCES[size]
        else:
            error, bound = (ours != theirs).mean(), SHARE_OF_OTHER_INDICES * (size > 1)
        if not error <= bound:
            raise ValueError(f"result {nth} is off by {error:.1e}")


def peers(name: str, inputs: list[Array]) -> Iterator[Peer]:
    import cupy
    import programs_pytorch
    import torch

    torch.backends.cudnn.benchmark = True
    run = partial(getattr(programs_numpy, name), cupy, *map(cupy.asarray, inputs))
    yield "CuPy", run, cupy.cuda.runtime.deviceSynchronize, cupy.asnumpy
    tensors = [torch.from_numpy(array).cuda() for array in inputs]
    for peer, fuse in [("PyTorch", lambda plain: plain), ("torch.compile", torch.compile)]:
        run = partial(programs_pytorch.program(name, fuse), *tensors)
        yield peer, run, torch.cuda.synchronize, lambda tensor: tensor.cpu().numpy()


def time_peers(folder: Path, expected: Results) -> None:
    inputs = load(folder, "input")
    for peer, run, wait, fetch in peers(folder.name, inputs):
        try:
            first = wall_time(run, wait, 1)
            check([fetch(result) for result in run()], expected, inputs[0].itemsize)
            later = median_after_warm_up(partial(wall_time, run, wait, LAUNCHES_BETWEEN_EVENTS))
            print(folder.name, peer, first / 1e6, later / 1e6, sep="\t", flush=True)
        except Exception as error:  # noqa: BLE001 (a broken peer must not lose the others)
            print(f"{folder.name}: no time for {peer}: {error!r:.200}", file=sys.stderr)


def checked(folder: Path) -> Results | None:
    """NumPy's results, if ours agree."""
    inputs = load(folder, "input")
    expected: Results = getattr(programs_numpy, folder.name)(numpy, *inputs)
    try:
        check(load(folder, "result"), expected, inputs[0].itemsize)
    except ValueError as error:
        print(f"{folder.name}: ours is WRONG: {error}", file=sys.stderr)
        return None
    return expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--check", action="store_true", help="leave the peers out")
    arguments = parser.parse_args()
    folders = sorted(arguments.folder.iterdir())
    with ThreadPoolExecutor(4) as pool:
        references = list(pool.map(checked, folders))
    for folder, expected in zip(folders, references, strict=True):
        if expected is not None and not arguments.check:
            time_peers(folder, expected)
    sys.exit(any(expected is None for expected in references))


if __name__ == "__main__":
    main()
