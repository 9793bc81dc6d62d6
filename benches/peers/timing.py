"""What the Python peers share: the method of timing, and the lines that they print."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping

# As in benches/ratios/contest.rs.
SAMPLES = 15
LAUNCHES_BETWEEN_EVENTS = 5
CALLS_FOR_OVERHEAD = 1000

Call = Callable[[], object]
# Measures one peer on one row, in microseconds.
Measure = Callable[[], float]


def between_events(
    call: Call,
    record_start: Call,
    milliseconds_since_start: Callable[[], float],
    launches: int = LAUNCHES_BETWEEN_EVENTS,
) -> float:
    """Microseconds of GPU time per call."""

    def sample() -> float:
        # Not timed: it keeps the GPU busy until the first timed launch arrives.
        call()
        record_start()
        for _ in range(launches):
            call()
        return milliseconds_since_start() * 1e3 / launches

    return median_after_warm_up(sample)


def wall_time(call: Call, synchronize: Call, calls: int) -> float:
    """Microseconds per call, from an idle GPU until it has finished them all."""
    synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        call()
    synchronize()
    return (time.perf_counter() - start) * 1e6 / calls


def median_after_warm_up(sample: Measure) -> float:
    sample()
    return statistics.median(sample() for _ in range(SAMPLES))


def report(rows: Mapping[str, Mapping[str, Measure]], keys: Iterable[str]) -> None:
    """Prints a line for each peer of each row: key, peer, and microseconds or an error."""
    for key in keys:
        if key not in rows:
            sys.exit(f"there is no row named {key}")
        for peer, measure in rows[key].items():
            try:
                result = f"{measure():.3f}"
            except Exception as error:  # noqa: BLE001 (a broken peer must not lose the others)
                result = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            print(key, peer, result, sep="\t", flush=True)
