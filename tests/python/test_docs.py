"""Runs the manual's Python examples, and compares what they print with the block of text after each.

A page's examples run as one program. `<!-- needs: cupy -->` before one leaves it to test_gpu.py, and
`<!-- needs: ranks -->` makes it a program of its own, on three ranks. Three dots in the text stand for anything.
"""

import doctest

import pytest
from programs import examples, needs_mpi4py, run


def check(code, text, **how):
    assert code
    printed = run(code, **{"preamble": "", **how})
    assert doctest.OutputChecker().check_output(text, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", [page for page in ("README.md", "docs/python.md") if examples(page, "")[0]])
def test_the_examples_of(page, tmp_path):
    check(*examples(page, ""), cwd=tmp_path)


@needs_mpi4py
def test_the_example_on_ranks():
    check(*examples("docs/python.md", "ranks"), ranks=3)
