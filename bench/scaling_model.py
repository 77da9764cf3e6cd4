"""The model in docs/scaling.md: one step of CG on a 7-point problem that is split into boxes.

    python3 bench/scaling_model.py                           projects it to many GPUs
    python3 bench/scaling_model.py loopback.jsonl            projects what shard-bench-loopback measured, multigrid too
    python3 bench/scaling_model.py study.csv machine.jsonl   checks it against a study on CPUs, from 1 rank up

machine.jsonl holds what shard-bench-machine prints for each of the study's rank counts; the median of several counts.
"""

import csv
import json
import math
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

# Measured on one H100 by: shard-bench -m small7,vary7 -o cg-jacobi,spmv
SMALL_ROWS, SMALL_STEP_US = 29760, 23.1
LARGE_ROWS, LARGE_STEP_US, LARGE_SPMV_US = 6840000, 382.5, 171.7

# Assumed.
LINK_GB_PER_S, MESSAGE_US, EXCHANGE_US = 25.0, 2.0, 20.0
REDUCTION_US, REDUCTION_HOP_US = 15.0, 3.0


def halo_us(side: float, ranks: int, message_us: float, link_gb_per_s: float) -> float:
    """Of the rank with the most neighbours. `ranks` is a power of 2."""
    halvings = round(math.log2(ranks))
    parts = [2 ** ((halvings + axis) // 3) for axis in range(3)]
    face_bytes: list[float] = [8 * side**2 * count / ranks for count in parts for _ in range(min(2, count - 1))]
    return sum(message_us + size / link_gb_per_s / 1e3 for size in face_bytes)


def gpu_step_us(side: int, gpus: int, reductions: int) -> float:
    """With one reduction, the vector steps move 12 vectors and not 10."""
    row_us = (LARGE_STEP_US - SMALL_STEP_US) / (LARGE_ROWS - SMALL_ROWS)
    more_us = 0.2 * (LARGE_STEP_US - LARGE_SPMV_US) / LARGE_ROWS if reductions == 1 else 0
    kernels = SMALL_STEP_US + (side**3 / gpus - SMALL_ROWS) * (row_us + more_us)
    if gpus == 1:
        return kernels
    halo = EXCHANGE_US + halo_us(side, gpus, MESSAGE_US, LINK_GB_PER_S)
    return kernels + halo + reductions * (REDUCTION_US + REDUCTION_HOP_US * math.log2(gpus))


def project() -> None:
    print("| grid | GPUs | rows a GPU | `cg-classic`, µs | `cg-single`, µs | efficiency |\n" + "| --- " * 6 + "|")
    for side, counts in ((400, (1, 8, 64, 256, 1024)), (1600, (64, 256, 1024))):
        for gpus in counts:
            classic, single = (gpu_step_us(side, gpus, reductions) for reductions in (2, 1))
            efficiency = 100 * gpu_step_us(side, 1, 2) / gpus / min(classic, single)
            print(f"| {side}³ | {gpus:,} | {side**3 // gpus:,} | {classic:,.0f} | {single:,.0f} | {efficiency:.0f} % |")


def interpolate(samples: list[dict[str, Any]], key: str, rows: float) -> float:
    """Along the line through the two nearest sizes. Bytes follow the surface, and counts stay as they were measured."""
    samples = sorted(samples, key=lambda sample: sample["rows"])
    after = next((i for i in range(1, len(samples)) if samples[i]["rows"] >= rows), len(samples) - 1)
    low, high = samples[after - 1], samples[after]
    if key == "halo_bytes":
        return float(high[key] * (rows / high["rows"]) ** (2 / 3))
    share = (rows - low["rows"]) / (high["rows"] - low["rows"])
    return float(low[key] + (high[key] - low[key]) * (share if key == "step_us" else min(1, max(0, share))))


def networked_step_us(samples: list[dict[str, Any]], rows: float, gpus: int) -> float:
    """The loop-back has the launches, waits and copies of one round of a sum. This adds wires and other rounds."""
    step, size, exchanges, sums = (
        interpolate(samples, key, rows) for key in ("step_us", "halo_bytes", "exchanges", "sums")
    )
    rounds = math.ceil(math.log2(gpus) / 3)
    wires = size / LINK_GB_PER_S / 1e3 + (exchanges + sums * rounds) * MESSAGE_US
    return step + wires + sums * (rounds - 1) * REDUCTION_US


def project_loopback(measured: Path) -> None:
    cases = defaultdict(list)
    for line in measured.read_text(encoding="utf-8").splitlines():
        sample = json.loads(line)
        cases[sample["precond"], sample["halo"]].append(sample)
    if any(len({sample["rows"] for sample in samples}) < max(2, len(samples)) for samples in cases.values()):
        sys.exit("each case needs two sizes or more, once each")
    print("| preconditioner | halo path | GPUs | rows a GPU | step, µs | efficiency |\n" + "| --- " * 6 + "|")
    for (precond, halo), samples in cases.items():
        for gpus, rows in () if halo == "none" else ((8, 8e6), (64, 1e6), (256, 2.5e5), (1024, 4e6)):
            step = networked_step_us(samples, rows, gpus)
            alone = interpolate(cases[precond, "none"], "step_us", rows * gpus)
            print(f"| {precond} | {halo} | {gpus:,} | {rows:,.0f} | {step:,.0f} | {100 * alone / gpus / step:.0f} % |")


def check(study: Path, machine: Path) -> None:
    rows = list(csv.DictReader(study.read_text(encoding="utf-8").splitlines()))
    samples = [json.loads(line) for line in machine.read_text(encoding="utf-8").splitlines()]

    def figure(key: str, ranks: int) -> float:
        return float(statistics.median(sample[key] for sample in samples if sample["ranks"] == ranks))

    one_ms, side = float(rows[0]["step_ms"]), int(rows[0]["rows"]) ** (1 / 3)
    print("| ranks | step, ms | its speed-up | triad, GB/s | its speed-up | model, ms | error |\n" + "| --- " * 7 + "|")
    for row in rows:
        ranks, step = int(row["ranks"]), float(row["step_ms"])
        triad = figure("triad_gb_per_s", ranks)
        halo = halo_us(side, ranks, figure("message_us", ranks), figure("link_gb_per_s", ranks))
        model = one_ms / ranks + (halo + 2 * figure("reduction_us", ranks)) / 1e3
        print(
            f"| {ranks} | {step:.2f} | {one_ms / step:.1f} | {triad:.1f} | {triad / figure('triad_gb_per_s', 1):.1f} "
            f"| {model:.2f} | {100 * (model / step - 1):+.0f} % |"
        )


if __name__ == "__main__":
    if len(sys.argv) == 1:
        project()
    elif len(sys.argv) == 2:
        project_loopback(Path(sys.argv[1]))
    elif len(sys.argv) == 3:
        check(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        sys.exit(__doc__)
