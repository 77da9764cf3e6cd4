"""--self-test."""

import os
from dataclasses import replace
from unittest import mock

from command import CommandTest, main


class SelfTest(CommandTest):
    def test_every_rank_and_path_is_reported(self) -> None:
        done = self.command.run("--self-test", "--problem", "poisson7:12", ranks=4)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(done.stdout.count("1728 rows in"), 5)
        for line in ("halo from 1 rank away: .* us, .* GB/s", "halo from 2 ranks away", "result +passed"):
            self.assertRegex(done.stdout, line)

    def test_bad_requests(self) -> None:
        for options, mention in ((["a.mtx"], "no file"), (["--json", "a"], "no file"), (["--problem", "odd"], "odd")):
            done = self.command.run("--self-test", *options)
            self.assertEqual(done.returncode, 2)
            self.assertIn(mention, done.stderr)


class MockedGpus(CommandTest):
    """For the emulator."""

    def check(self, status: int, **variables: str) -> str:
        with mock.patch.dict(os.environ, SHARD_EMULATOR_DEVICES="2", **variables):
            done = replace(self.command, share_gpu=False).run("--self-test", "--problem", "poisson7:4", ranks=3)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertRegex(done.stdout, "rank 0, GPU 0 .*\n.*rank 1, GPU 1 .*\nstaged")
        return done.stdout

    def test_ccl_works(self) -> None:
        self.assertRegex(self.check(0), "ccl +64 rows in")

    def test_ccl_is_missing(self) -> None:
        self.assertRegex(self.check(0, SHARD_CCL_LIBRARY="/nowhere"), "ccl +not there")

    def test_ccl_is_faulty(self) -> None:
        self.assertRegex(self.check(3, SHARD_EMULATOR_CCL_FAULT="lost-data"), "ccl +FAILED: .*wrong data")


if __name__ == "__main__":
    main()
