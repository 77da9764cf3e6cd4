"""Beyond one machine's cores: separate hosts over TCP, and many ranks."""

import dataclasses
import json
import os
import re
from pathlib import Path

from command import SKIPPED, CommandTest, exact_solution, main, read_dense, read_sparse, residual


class Cluster(CommandTest):
    def expect_solved(self) -> None:
        a = read_sparse(Path("a.mtx"))
        self.assertLessEqual(residual(a, read_dense(Path("x.mtx")), a @ exact_solution(a.shape[0])), 1e-8)

    def test_four_hosts(self) -> None:
        os.environ["MPIEXEC"] = self.command.mpiexec
        hosts = dataclasses.replace(self.command, mpiexec=str(Path(__file__).resolve().with_name("four_hosts.sh")))
        for problem, ranks, solver in (("diffusion7:16", 4, "cg-pipelined"), ("convection7:16", 7, "auto")):
            self.report("--problem", problem, "--info", "--write-matrix", "a.mtx")
            done = hosts.run("a.mtx", "--solver", solver, "--out", "x.mtx", "--json", "hosts.json", ranks=ranks)
            if done.returncode == SKIPPED:
                self.skipTest(done.stderr.strip())
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            self.expect_solved()
            report = json.loads(Path("hosts.json").read_text(encoding="utf-8"))
            self.assertEqual(report["ranks"], ranks)
            self.assertGreater(int(re.findall(r"bytes between hosts: (\d+)", done.stderr)[0]), report["halo_bytes"] / 2)

    def test_64_ranks(self) -> None:
        self.report("--problem", "diffusion7:12", "--info", "--write-matrix", "a.mtx")
        self.assertEqual(self.report("a.mtx", "--out", "x.mtx", "--profile", ranks=64)["ranks"], 64)
        self.expect_solved()


if __name__ == "__main__":
    main()
