! Heat along a rod, -u'' = 2 with u = 0 at both ends, from one-based CSR rows on the program's own communicator.
! Finite differences are exact for its solution, u = x (1 - x).
program rod
    use, intrinsic :: iso_fortran_env, only: error_unit, real64
    use mpi
    use shard
    implicit none

    integer, parameter :: points = 100
    real(real64), parameter :: h = 1.0_real64/(points + 1)
    type(shard_comm) :: comm
    type(shard_layout) :: layout
    type(shard_dist_matrix) :: a
    type(shard_solver) :: solver
    type(shard_solver_result) :: result
    integer, allocatable :: offsets(:), columns(:)
    real(real64), allocatable :: values(:), b(:), u(:), x(:)
    integer :: team, rank, ranks, rows, first, i, ierror

    call MPI_Init(ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, team, ierror)
    call MPI_Comm_rank(team, rank, ierror)
    call MPI_Comm_size(team, ranks, ierror)
    rows = points*(rank + 1)/ranks - points*rank/ranks

    call check(shard_comm_create(team, comm))
    call check(shard_layout_create(comm, rows, layout))
    first = int(shard_layout_first_row(layout))
    call assemble()
    call check(shard_dist_matrix_from_csr(layout, offsets, columns, values, a))
    call check(shard_solver_create(a, solver))
    call check(shard_solver_set_options(solver, 'rtol=1e-10'))
    call check(shard_solver_solve(solver, b, u, result))
    if (.not. result%converged) call give_up(result%reason)

    x(:) = [((first + i - 1)*h, i=1, rows)]
    if (any(abs(u - x*(1 - x)) > 1e-8_real64)) call give_up('the solution is wrong')
    if (rank == 0) print '(4a, i0, a)', trim(result%method), ' with ', trim(result%precond), ': ', &
        result%iterations, ' iterations'

    call shard_solver_destroy(solver)
    call shard_dist_matrix_destroy(a)
    call shard_layout_destroy(layout)
    call shard_comm_destroy(comm)
    call MPI_Comm_free(team, ierror)
    call MPI_Finalize(ierror)

contains

    subroutine assemble()
        integer :: row, column, next
        allocate (offsets(rows + 1), columns(3*rows), values(3*rows), b(rows), u(rows), x(rows))
        next = 1
        do row = first, first + rows - 1
            offsets(row - first + 1) = next
            do column = max(row - 1, 1), min(row + 1, points)
                columns(next) = column
                values(next) = merge(2, -1, column == row)
                next = next + 1
            end do
        end do
        offsets(rows + 1) = next
        b = 2*h**2
    end subroutine

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= shard_ok) call give_up(shard_last_error())
    end subroutine

    subroutine give_up(message)
        character(*), intent(in) :: message
        write (error_unit, '(a)') message
        call MPI_Abort(MPI_COMM_WORLD, 1, ierror)
    end subroutine
end program
