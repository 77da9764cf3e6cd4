"""The profile, and the study command that is built on it."""

import csv
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from unittest import mock

from command import TIME_LIMIT, CommandTest, main

ROOT = Path(__file__).resolve().parents[2]

# Notes its options, and reports as if every node had four GPUs.
MOCK_SRUN = """
import json, sys
words = sys.argv[1:]
options, ranks = words[: words.index("-n")], int(words[words.index("-n") + 1])
print(ranks, *options, file=open("calls", "a"))
nodes = int(next(word for word in options if word.startswith("--nodes=")).split("=")[1])
seats = {rank: {"host": rank % nodes} for rank in range(ranks)}
report = json.load(open("model.json")) | {"ranks": ranks, "gpus": min(ranks, 4 * nodes), "gpu_map": seats}
json.dump(report, open(words[words.index("--json") + 1], "w"))
"""


def read_rows(folder: str = "study") -> list[dict[str, str]]:
    with Path(folder, "study.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Study(CommandTest):
    def study(self, *arguments: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        line = ["timeout", str(TIME_LIMIT), sys.executable, str(ROOT / "apps/study/shard-study"), "--backend", "cpu"]
        line += ["--program", str(self.command.program), "--launcher", self.command.mpiexec, *arguments]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        return done

    def test_profile(self) -> None:
        report = self.report(ROOT / "examples/example.mtx", "--profile", "--out", "x.mtx", ranks=2)
        phases, history = report["profile"]["phases"], report["profile"]["history"]
        self.assertLessEqual({"read", "setup", "spmv", "precond", "vector", "reduction", "write"}, set(phases))
        self.assertEqual(sum(phase["halo_bytes"] for phase in phases.values()), report["halo_bytes"])
        self.assertEqual([iteration for iteration, _ in history], list(range(report["iterations"] + 1)))
        self.assertAlmostEqual(history[-1][1] / report["residual"], 1, places=3)
        self.assertNotIn("profile", self.report("--problem", "poisson7:2"))

    def test_pipelined_cg_replaces_its_residual(self) -> None:
        """It stagnates on this system if it does not."""
        self.report("--problem", "elasticity:40x3x3", "--solver=cg-pipelined", "--precond=jacobi", "--rtol=1e-13")

    def test_strong_study_of_a_solve(self) -> None:
        name = "a $x^$ b.mtx"
        shutil.copy(ROOT / "examples/example.mtx", name)
        done = self.study("--ranks", "2,1", "--runs", "2", name, "--precond", "jacobi")
        one, two = read_rows()
        reports = [json.loads(Path(f"study/reports/2-{run}.json").read_bytes())["seconds"] for run in (1, 2)]
        seconds = statistics.median(report["setup"] + report["solve"] for report in reports)
        self.assertEqual((two["ranks"], two["threads"], two["precond"]), ("2", "1", "jacobi"))
        self.assertEqual(float(two["seconds"]), seconds)
        self.assertAlmostEqual(float(two["efficiency"]), float(one["seconds"]) / seconds / 2)
        self.assertIn(name, done.stdout)
        self.assertEqual(Path("study/study.png").exists(), importlib.util.find_spec("matplotlib") is not None)
        self.assertIn("is in use", self.study("--ranks", "1", name, status=2).stderr)
        self.assertEqual(self.study("--replot").stdout, done.stdout)

    def test_weak_study_of_an_operation(self) -> None:
        self.study("--ranks", "1,4", "--runs", "1", "--weak", "--problem", "poisson7:3x4x5", "--op", "extract")
        one, four = read_rows()
        self.assertEqual(json.loads(Path("study/reports/4-1.json").read_bytes())["matrix"], "poisson7:3x8x10")
        self.assertAlmostEqual(float(four["efficiency"]), float(one["seconds"]) / float(four["seconds"]))

    def test_a_failed_run_keeps_the_finished_ones(self) -> None:
        Path("launch").write_text('#!/bin/sh\n[ "$2" = 1 ] || { echo no such nodes; exit 1; }\nshift 2\nexec "$@"\n')
        Path("launch").chmod(0o755)
        done = self.study("--ranks", "1,2", "--runs", "1", "--problem", "poisson7:3", "--launcher=./launch", status=3)
        self.assertIn("no such nodes", done.stderr)
        self.assertEqual([row["ranks"] for row in read_rows()], ["1"])

    def test_slurm_runs_get_their_nodes_and_record_their_gpus(self) -> None:
        Path("model.json").write_text(json.dumps(self.report("--problem", "poisson7:3", "--profile")))
        Path("srun").write_text(f"#!{sys.executable}{MOCK_SRUN}")
        Path("srun").chmod(0o755)
        with mock.patch.dict(os.environ, SLURM_NTASKS_PER_NODE="4", SLURM_JOB_NUM_NODES="3"):
            done = self.study("--ranks", "2,6,8,15", "--runs", "1", "--problem", "poisson7:3", "--launcher=./srun")
        shapes = ((2, 1, 2), (6, 2, 3), (8, 2, 4), (15, 3, 5))
        calls = [f"{ranks} --nodes={nodes} --ntasks-per-node={each}" for ranks, nodes, each in shapes]
        self.assertEqual(Path("calls").read_text().splitlines()[::2], calls)
        used = [(row["nodes"], row["gpus"]) for row in read_rows()]
        self.assertEqual(used, [("1", "2"), ("2", "6"), ("2", "8"), ("3", "12")])
        self.assertEqual(done.stdout.count("shared"), 1)
        self.assertIn("15 ranks shared 12 of the GPUs", done.stdout)

    def test_bad_usage(self) -> None:
        for arguments, message in (
            (["a.mtx"], "give the rank counts"),
            (["--ranks", "1,0", "a.mtx"], "'0' is not"),
            (["--ranks", "1", "--weak", "a.mtx"], "--weak needs --problem"),
            (["--ranks", "1", "a.mtx", "--json=x"], "does not suit"),
            (["--ranks", "1", "a.mtx", "--launcher", "absent"], "cannot find the program 'absent'"),
            (["--ranks", "1", "absent.mtx"], "No such file"),
            (["--ranks", "1", "--weak", "--problem", "poisson7:2", "--op", "nnz"], "square of the rows"),
            (["--replot"], "holds no study"),
        ):
            self.assertIn(message, self.study(*arguments, status=2).stderr)


if __name__ == "__main__":
    main()
