"""shard.Solver: reuse, options, hints, and what it says of itself."""

import copy
import logging

import numpy as np
import pytest
import scipy.sparse as sp
import shard
from programs import needs_direct
from scipy.sparse import linalg
from systems import (
    assert_close,
    convection,
    damped_wave,
    darcy,
    eddy_currents,
    gradient,
    grid_points,
    neumann,
    noise,
    poisson,
    scrambled,
)


def solved(a, **arguments):
    solver, x = shard.Solver(a, **arguments), noise(a.shape[0])
    assert_close(solver.solve(a @ x), x, 1e-4)
    return solver


def test_a_guess_serves_one_solve_only():
    a, x = poisson(10), noise(100)
    solver = shard.Solver(a)
    assert solver.result is None
    steps = []
    for guess in None, x, None:
        assert_close(solver.solve(a @ x, guess), x)
        steps.append(solver.result.iterations)
    assert steps[0] == steps[2] > steps[1] == 0


def test_the_matrix_is_copied():
    a, x = poisson(5), noise(25)
    b, solver = a @ x, shard.Solver(a)
    a.data[:] = np.nan
    assert_close(solver.solve(b), x)


@pytest.mark.parametrize("first", [sp.csr_matrix, sp.csc_matrix, scrambled])
@pytest.mark.parametrize(
    "later", [sp.csr_matrix, sp.csc_matrix, sp.coo_matrix, scrambled, shard.Matrix, sp.csr_matrix.toarray]
)
def test_update_takes_the_same_entries_in_any_form(first, later):
    a, x = convection(6), noise(36)
    solver = shard.Solver(first(a))
    for step in 1, 2:
        a.data *= 1 + 0.1 * noise(a.nnz, seed=step)
        solver.update(later(a))
        assert_close(solver.solve(a @ x), x)


def test_update_refuses_other_entries_and_changes_nothing():
    a, x = convection(6), noise(36)
    solver = shard.Solver(a)
    moved = a.copy()
    moved.indices[2] += 1
    for other, error in (moved, ValueError), (sp.tril(a), ValueError), (poisson(5), ValueError), (1j * a, TypeError):
        with pytest.raises(error, match=r"same places|shape|complex"):
            solver.update(other)
    assert_close(solver.solve(a @ x), x)


def test_solvers_of_one_matrix_share_its_values():
    a, x = poisson(6), noise(36)
    matrix = shard.Matrix(a)
    solvers = [shard.Solver(matrix), shard.Solver(matrix, solver="gmres")]
    solvers.pop().close()
    matrix.update(2 * a)
    assert_close(solvers[0].solve(a @ x), x / 2)
    with pytest.raises(TypeError, match="already has"):
        shard.Solver(matrix, dtype="f4")


def test_every_option_of_the_library_can_be_set_and_read():
    table = shard.options()
    assert table["max_iterations"].default == 10000
    assert table["check_error"].default is True
    assert "amg" in table["precond"].choices
    defaults = {name: option.default for name, option in table.items()}
    solver = shard.Solver(poisson(4), **defaults)
    assert solver.options == defaults
    solver.set_options(sweeps=np.int64(3), rtol=np.float32(0.5), check_error=False, amg_smoother="l1-jacobi")
    changed = {"amg_sweeps": 3, "rtol": 0.5, "check_error": False, "amg_smoother": "l1-jacobi"}
    assert solver.options == defaults | changed
    with pytest.raises(ValueError, match="restart"):
        solver.set_options(rtol=0.1, restart=-1)
    assert solver.options == defaults | changed


@pytest.mark.parametrize(
    "precond", ["none", "jacobi", "ilu0", "ic0", "ilut", "amg", pytest.param("direct", marks=needs_direct)]
)
@pytest.mark.parametrize("partition", ["none", "auto", "graph"])
def test_named_methods(precond, partition):
    result = solved(poisson(12), solver="gmres", precond=precond, partition=partition).result
    assert (result.method, result.precond, result.converged) == ("gmres", precond, True)


def test_coordinates_give_rigid_body_modes():
    a, points = shard.problem("elasticity:8", device="cpu").tocsr(), grid_points(8, 8, 8)
    bare, told = solved(a, precond="amg"), solved(a, precond="amg", coordinates=points)
    assert "6 near-null vectors" in str(told)
    assert told.result.iterations < bare.result.iterations
    assert solved(a, precond="amg", coordinates=np.asfortranarray(points)).result.iterations == told.result.iterations
    assert "3 near-null vectors" in str(solved(a, block_size=3, near_null_space=np.tile(np.eye(3), (512, 1))))


@pytest.mark.parametrize("null_space", ["constant", np.ones(100)])
def test_a_null_space_lets_any_b_be_solved_for(null_space):
    a, b = neumann(10), 1 + noise(100)
    assert_close(shard.solve(a, b, null_space=null_space), np.linalg.pinv(a.toarray(), 1e-10) @ b)


def test_fields_and_their_options():
    a, fields = darcy(12)
    assert solved(a, precond="block", fields=fields).result.precond == "block"
    steps = [
        solved(a, precond="block", fields=fields, field1_precond=name, check_error=False).result.iterations
        for name in ("jacobi", "amg")
    ]
    assert steps[0] > steps[1]
    solved(a, precond="block", fields=fields, schur_matrix=neumann(12)[1:, 1:])
    with pytest.raises(ValueError, match="schur"):
        shard.Solver(a, fields=fields, schur_matrix=sp.eye(7))


@pytest.mark.parametrize("kind", [sp.csc_matrix, shard.Matrix])
def test_a_gradient_selects_the_method_for_edges(kind):
    solver = solved(eddy_currents(24), gradient=kind(gradient(24)), coordinates=grid_points(24, 24), rtol=1e-10)
    assert "maxwell, since a discrete gradient was given" in str(solver)


@pytest.mark.parametrize(("method", "a"), [(linalg.cg, poisson(50)), (linalg.bicgstab, damped_wave(20))])
def test_as_a_preconditioner_for_scipy(method, a):
    b = a @ np.ones(a.shape[0])

    def steps(preconditioner):
        seen = []
        x, info = method(a, b, M=preconditioner, atol=0, callback=seen.append)
        assert info == 0
        assert_close(x, np.ones(a.shape[0]), 1e-3)
        return len(seen)

    assert 2 * steps(shard.Solver(a).aspreconditioner()) < steps(None)


@pytest.mark.parametrize(("keep", "diagonal"), [(False, 8), (True, 4)])
def test_a_preconditioner_follows_new_values(keep, diagonal):
    solver, x = shard.Solver(poisson(5), precond="jacobi", keep_precond=keep), noise(25, 2, dtype=complex)
    inverse = solver.aspreconditioner()
    assert_close(inverse @ x, x / 4)
    solver.update(2 * poisson(5))
    solver.close()
    assert_close(inverse @ x, x / diagonal)


def test_printing_says_what_was_chosen_and_why():
    solver = shard.Solver(poisson(40))
    assert "method: cg, since the matrix is self-adjoint" in str(solver)
    assert "preconditioner: amg, since" in str(solver)
    solver.solve(np.ones(1600))
    assert "result: converged after" in str(solver)
    assert "1600 x 1600 float64" in repr(solver)


def test_a_change_of_method_is_logged(caplog):
    with caplog.at_level(logging.INFO, "shard"):
        solver = solved(poisson(12) - 1.5 * sp.eye(144), direct=False)
    assert "trying gmres with ilut" in caplog.text
    assert "given up: cg with ic0" in str(solver)


def test_a_callback_watches_stops_and_fails_a_solve():
    solver, b, seen = shard.Solver(poisson(10)), np.ones(100), []
    solver.solve(b, callback=lambda step, residual: seen.append((step, residual)))
    assert [step for step, _ in seen] == list(range(1, solver.result.iterations + 1))
    assert seen[-1][1] < 1e-7
    with pytest.raises(shard.ConvergenceError, match="stopped after 3 iterations") as caught:
        solver.solve(np.ones((100, 2)), callback=lambda step, _: step == 3)
    assert not caught.value.x[:, 1].any()
    with pytest.raises(ZeroDivisionError):
        solver.solve(b, callback=lambda step, _: 1 / (step - 2) > 9)
    with pytest.raises(RuntimeError, match="within their own solve"):
        solver.solve(b, callback=lambda *_: solver.solve(b))
    solver.solve(b, callback=lambda *_: shard.solve(poisson(2), b[:4], callback=lambda *_: None) is None)
    assert_close(poisson(10) @ solver.solve(b), b)


def test_an_object_may_be_lost_during_a_solve():
    matrix = shard.Matrix(poisson(10))
    others = [shard.Solver(matrix), matrix.extract()]
    x = shard.Solver(matrix).solve(np.ones(100), callback=lambda *_: others.clear())
    assert_close(matrix @ x, np.ones(100))


def test_a_closed_solver_refuses_work():
    with shard.Solver(poisson(3)) as solver, pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(solver)
    solver.close()
    assert "closed" in str(solver)
    for call in lambda: solver.solve(np.ones(9)), lambda: solver.update(poisson(3)), solver.aspreconditioner:
        with pytest.raises(ValueError, match="closed"):
            call()
