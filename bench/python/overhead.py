"""Times a further solve from Python beside the same one from C, on one thread.

    python3 bench/python/overhead.py build/shard-bench-further-solves

The two take turns at short batches, and each time is that of the best batch. Python allocates x in every solve.
"""

import argparse
import math
import subprocess
import timeit

import numpy as np
import shard

BATCH_SECONDS = 0.02


def compare(program: str, problem: str, rounds: int) -> None:
    solver = shard.Solver(shard.problem(problem, device="cpu", threads=1))
    b = np.ones(solver.matrix.shape[0])
    timer = timeit.Timer(lambda: solver.solve(b))
    count = math.ceil(BATCH_SECONDS / min(timer.repeat(3, 1)))
    in_c = in_python = math.inf
    with subprocess.Popen([program, problem], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdin and child.stdout
        for _ in range(rounds):
            print(count, file=child.stdin, flush=True)
            seconds, steps = child.stdout.readline().split()
            in_c, in_python = min(in_c, float(seconds)), min(in_python, timer.timeit(count) / count)
    assert solver.result and solver.result.iterations == int(steps)
    times = " | ".join(f"{1e6 * seconds:,.1f}" for seconds in (in_c, in_python, in_python - in_c))
    print(f"| {problem} | {len(b):,} | {steps} | {times} | {in_python / in_c - 1:.1%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("problems", nargs="*", default=["poisson7:5x5x4", "poisson7:50x50x40", "convection7:50x50x40"])
    parser.add_argument("--rounds", type=int, default=50)
    arguments = parser.parse_args()
    print("| problem | rows | steps | C, µs | Python, µs | more, µs | more |\n" + "| --- " * 7 + "|")
    for problem in arguments.problems:
        compare(arguments.program, problem, arguments.rounds)


if __name__ == "__main__":
    main()
