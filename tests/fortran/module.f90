! Each kind of array, and each mistake with one, on a communicator whose ranks are in reverse order.
program test_module
    use, intrinsic :: iso_fortran_env
    use mpi
    use shard
    implicit none

    type(shard_comm) :: comm
    type(shard_layout) :: layout
    type(shard_dist_matrix) :: a
    type(shard_solver) :: solver
    type(shard_solver_result) :: result
    integer :: team, rank, ranks, first, ierror

    call fails(shard_comm_create(MPI_COMM_WORLD, comm), shard_err_argument, 'MPI_Init')
    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, team, ierror)
    call MPI_Comm_rank(team, rank, ierror)
    call MPI_Comm_size(team, ranks, ierror)
    call works(shard_comm_create(team, comm))
    call works(shard_layout_create(comm, 2_int64, layout))
    first = int(shard_layout_first_row(layout))
    call expect('the first row', first == 2*rank + 1)
    call expect('the version', scan(shard_version(), '.') > 1)

    call every_kind_is_solved()
    call triplets_reach_other_ranks_and_take_new_values()
    call mistakes_on_one_rank_fail_all()
    call a_neumann_problem_is_solved_with_empty_ranks()
    call a_truss_is_solved_with_its_rigid_body_modes()

    call shard_layout_destroy(layout)
    call shard_comm_destroy(comm)
    call shard_comm_destroy(comm)
    call MPI_Comm_free(team, ierror)
    call MPI_Finalize(ierror)

contains

    subroutine expect(name, held)
        character(*), intent(in) :: name
        logical, intent(in) :: held
        if (held) return
        write (error_unit, '(4a)') 'failed: ', name, '; the last error is: ', shard_last_error()
        error stop 1
    end subroutine

    subroutine works(status)
        integer, intent(in) :: status
        call expect('a call', status == shard_ok)
    end subroutine

    subroutine fails(status, wanted, mention)
        integer, intent(in) :: status, wanted
        character(*), intent(in) :: mention
        call expect('the status of an error with '//mention, status == wanted)
        call expect('an error with '//mention, index(shard_last_error(), mention) > 0)
    end subroutine

    subroutine release()
        call shard_dist_matrix_destroy(a)
        call shard_solver_destroy(solver)
    end subroutine

    ! Each rank has the block [2 1; 0 4], times a number.
    subroutine solve_blocks(offsets, columns, values, b, x)
        class(*), intent(in) :: offsets(:), columns(:), values(:), b(:)
        class(*), intent(inout) :: x(:)
        call works(shard_dist_matrix_from_csr(layout, offsets, columns, values, a))
        call works(shard_solver_create(a, solver))
        call works(shard_solver_set_options(solver, ' rtol=1e-6, max-iterations=9 '))
        call works(shard_solver_setup(solver))
        call works(shard_solver_solve(solver, b, x, result))
        call expect('the result', result%converged .and. result%reason == 'converged')
        call expect('the method', result%method == 'triangular')
        call release()
    end subroutine

    subroutine every_kind_is_solved()
        real(real32) :: single(2)
        real(real64) :: double(3)
        complex(real32) :: single_pairs(2)
        complex(real64) :: double_pairs(2)
        call solve_blocks([1, 3, 4], first + [1, 0, 1], real([1, 2, 4], real32), real([4, 8], real32), single)
        call expect('f32', all(abs(single - [1, 2]) < 1e-6))
        double = 7
        call solve_blocks(int([1, 3, 4], int64), first + [1, 0, 1], [1d0, 2d0, 4d0], [4d0, 8d0], double)
        call expect('f64, with a ghost left alone', all(abs(double - [1, 2, 7]) < 1e-12))
        call solve_blocks([1, 3, 4], first + [1, 0, 1], [1, 2, 4]*(0.0, 1.0), [4, 8]*(1.0, 0.0), single_pairs)
        call expect('c32', all(abs(single_pairs - [1, 2]*(0, -1)) < 1e-6))
        call solve_blocks(int([1, 3, 4], int64), int(first + [1, 0, 1], int64), [1, 2, 4]*(0d0, 1d0), &
                          [4, 8]*(1d0, 0d0), double_pairs)
        call expect('c64', all(abs(double_pairs - [1, 2]*(0, -1)) < 1e-12))
    end subroutine

    subroutine triplets_reach_other_ranks_and_take_new_values()
        real(real64) :: x(2), both(3, 2)
        integer :: rows(3)
        rows = modulo(first + 1, 2*ranks) + [1, 2, 2]
        call works(shard_dist_matrix_from_triplets(layout, rows, rows, [2d0, 1d0, 3d0], a))
        call works(shard_solver_create(a, solver))
        call works(shard_solver_solve(solver, [2d0, 8d0], x, result))
        call expect('triplets', all(abs(x - [1, 2]) < 1e-12))
        call works(shard_dist_matrix_set_values(a, [4d0, 4d0, 4d0]))
        call works(shard_solver_solve(solver, [2d0, 8d0], x, result))
        call expect('new values', all(abs(x - [0.5d0, 1d0]) < 1e-12))
        both = 7
        call works(shard_solver_solve(solver, reshape([4d0, 8d0, 8d0, 24d0], [2, 2]), both, result))
        call expect('two right-hand sides', all(abs(both - reshape([1, 1, 7, 2, 3, 7], [3, 2])) < 1e-12))
        call fails(shard_solver_solve(solver, reshape(x, [2, 1]), both, result), shard_err_size, "'x'")
        call release()
    end subroutine

    subroutine mistakes_on_one_rank_fail_all()
        real(real64) :: values(4), x(4)
        integer :: offsets(3), columns(2), short, step
        offsets = [1, 2, 3]
        columns = first + [0, 1]
        values = 1
        short = merge(1, 0, rank == ranks - 1)
        step = 1 + short
        call fails(shard_solver_solve(solver, values, x, result), shard_err_argument, 'has not been created')
        call fails(shard_dist_matrix_from_csr(layout, offsets(:3 - short), columns, values, a), &
                   shard_err_size, "'offsets'")
        call fails(shard_dist_matrix_from_csr(layout, offsets, columns(:2 - short), values, a), &
                   shard_err_size, "'columns'")
        call fails(shard_dist_matrix_from_csr(layout, offsets, columns, values(:2 - short), a), &
                   shard_err_size, "'values'")
        call fails(shard_dist_matrix_from_csr(layout, offsets - short, columns, values, a), shard_err_pattern, 'offset')
        call fails(shard_dist_matrix_from_csr(layout, offsets, columns - 1, values, a), shard_err_pattern, 'column')
        call fails(shard_dist_matrix_from_csr(layout, offsets, columns, ['a', 'b'], a), &
                   shard_err_unsupported, "'values'")
        call fails(shard_dist_matrix_from_triplets(layout, columns, columns, values(:2 + short), a), &
                   shard_err_size, "'rows'")
        call works(shard_dist_matrix_from_csr(layout, offsets, columns, values, a))
        call fails(shard_dist_matrix_set_values(a, values(:2 - short)), shard_err_size, "'values'")
        call works(shard_solver_create(a, solver))
        call fails(shard_solver_set_options(solver, 'solver=qmr'), shard_err_argument, 'bicgstab')
        call fails(shard_solver_set_options(solver, 'rtol 1'), shard_err_argument, 'name=value')
        call fails(shard_solver_solve(solver, [1.0, 1.0], x, result), shard_err_unsupported, 'f64, got f32')
        call fails(shard_solver_solve(solver, values, x(:2 - short), result), shard_err_size, "'x'")
        call fails(shard_solver_solve(solver, values, x(::step), result), shard_err_argument, 'contiguous')
        call expect('no result after a failure', .not. result%converged)
        call works(shard_solver_solve(solver, values, x, result))
        call release()
    end subroutine

    subroutine a_neumann_problem_is_solved_with_empty_ranks()
        type(shard_layout) :: lopsided
        real(real64) :: x(2)
        call works(shard_layout_create(comm, merge(2, 0, rank == 0), lopsided))
        if (rank == 0) then
            call works(shard_dist_matrix_from_csr(lopsided, [1, 3, 5], [1, 2, 1, 2], [1d0, -1d0, -1d0, 1d0], a))
        else
            call works(shard_dist_matrix_from_csr(lopsided, [1], [integer ::], [real(real64) ::], a))
        end if
        call shard_layout_destroy(lopsided)
        call works(shard_solver_create(a, solver))
        call works(shard_solver_set_null_space(solver, .true.))
        call works(shard_solver_solve(solver, [3d0, 1d0], x(:merge(2, 0, rank == 0)), result))
        if (rank == 0) call expect('a null space', result%converged .and. all(abs(x - [0.5d0, -0.5d0]) < 1e-8))
        call release()
    end subroutine

    ! Each rank has a strip of nodes on two rails, each joined to the two before and the two after it.
    subroutine a_truss_is_solved_with_its_rigid_body_modes()
        integer, parameter :: nodes = 100, rows = 2*nodes
        type(shard_layout) :: strip
        real(real64) :: places(2, nodes), modes(rows + 1, 3), values(32*nodes), b(rows), x(rows), along(2), pull(4)
        real(real32) :: single(rows, 3)
        integer(int64) :: steps
        integer :: at(32*nodes), to(32*nodes), ends(4), n, step, i, k
        places = reshape([(place_of(rank*nodes + n), n=1, nodes)], shape(places))
        k = 0
        do n = rank*nodes + 1, (rank + 1)*nodes
            do step = 1, 2
                along = place_of(n) - place_of(n - step)
                pull = [along, merge(-along, 0*along, n > step)] ! the first bars end in a wall
                ends = [2*n - 1, 2*n, 2*max(n - step, 1) - 1, 2*max(n - step, 1)]
                at(k + 1:k + 16) = [(ends, i=1, 4)]
                to(k + 1:k + 16) = [(spread(ends(i), 1, 4), i=1, 4)]
                values(k + 1:k + 16) = [(pull*pull(i), i=1, 4)]
                k = k + 16
            end do
        end do
        call works(shard_layout_create(comm, rows, strip))
        call works(shard_dist_matrix_from_triplets(strip, at, to, values, a))
        call works(shard_solver_create(a, solver))

        modes = 7
        call works(shard_rigid_body_modes(strip, places, modes))
        call expect('translations', all(abs(modes(1:rows:2, 1) - 1) + abs(modes(1:rows:2, 2)) < 1e-15))
        call expect('a rotation', &
                    all(abs(modes(2:rows:2, 3)*(ranks*nodes - 1) - (2*places(1, :) - ranks*nodes - 1)) < 1e-9))
        call expect('a ghost left alone', all(abs(modes(rows + 1, :) - 7) < 1e-15))
        call works(shard_rigid_body_modes(strip, real(places, real32), single))
        call expect('single precision', all(abs(single - modes(:rows, :)) < 1e-6))
        call fails(shard_rigid_body_modes(strip, transpose(places), modes), shard_err_size, '(2, nodes)')
        call fails(shard_rigid_body_modes(strip, places, modes(:, :2)), shard_err_size, "'modes'")
        call fails(shard_solver_set_near_null_space(solver, 2, places), shard_err_size, 'rows')
        call fails(shard_solver_set_near_null_space(solver, 2, modes(:rows, :)), shard_err_argument, 'contiguous')
        call fails(shard_solver_set_near_null_space(solver, 2, single), shard_err_unsupported, 'f64')

        call works(shard_solver_set_near_null_space(solver, 2))
        call works(shard_solver_set_near_null_space(solver, 2, modes))
        call works(shard_solver_set_options(solver, 'precond=amg rtol=1e-6 max-iterations=100'))
        b = [(sin(real(i*i, real64)), i=1, rows)]
        call works(shard_solver_solve(solver, b, x, result))
        call expect('multigrid', result%converged .and. result%precond == 'amg')

        steps = result%iterations
        call fails(shard_dist_matrix_set_coordinates(a, transpose(places)), shard_err_size, '(1, nodes)')
        call works(shard_dist_matrix_set_coordinates(a, -places)) ! mirrored, so that boxes move the rows
        call works(shard_solver_set_near_null_space(solver, 0))
        call works(shard_solver_solve(solver, b, x, result))
        call expect('modes from coordinates', result%converged .and. abs(result%iterations - steps) <= 2)
        call works(shard_solver_set_options(solver, 'partition=boxes'))
        call works(shard_solver_solve(solver, b, x, result))
        call expect('boxes', result%converged)
        call works(shard_solver_set_options(solver, 'initial-guess=yes'))
        call works(shard_solver_solve(solver, b, x, result))
        call expect('a guess that follows its rows', result%converged .and. result%iterations < steps/2)
        call shard_layout_destroy(strip)
        call release()
    end subroutine

    function place_of(node) result(place)
        integer, intent(in) :: node
        real(real64) :: place(2)
        place = [node, 4*modulo(node, 2)]
    end function
end program
