!> Shard's solvers for Fortran programs. The procedures are those of <shard/dist.h>, and follow its rules, but rows and
!> columns count from 1, arrays are on the host unless `memory` says otherwise, and options are text.
!>
!> Each function returns shard_ok or an error, which is the same on all ranks; shard_last_error() gives its cause.
!> Indices are integers, and values real or complex, of 32-bit or 64-bit kind. Arrays must be contiguous.
module shard
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: shard_comm_create, shard_comm_destroy, shard_layout_create, shard_layout_first_row, shard_layout_destroy
    public :: shard_dist_matrix_from_csr, shard_dist_matrix_from_triplets, shard_dist_matrix_set_values
    public :: shard_dist_matrix_destroy, shard_solver_create, shard_solver_set_options, shard_solver_set_null_space
    public :: shard_solver_setup, shard_solver_solve, shard_solver_destroy, shard_last_error, shard_version
    public :: shard_solver_set_near_null_space, shard_rigid_body_modes, shard_dist_matrix_set_coordinates

    !> The statuses of <shard/types.h>.
    integer, parameter, public :: shard_ok = 0, shard_err_argument = 1, shard_err_size = 2, shard_err_unsupported = 3, &
                                  shard_err_pattern = 4, shard_err_singular = 5, shard_err_memory = 6, &
                                  shard_err_device = 7, shard_err_mpi = 10

    !> Where arrays are. The second is for a GPU's addresses, as OpenMP's use_device_addr or OpenACC's host_data gives.
    integer, parameter, public :: shard_memory_host = 0, shard_memory_backend = 1

    !> Each handle holds the C object of the same name.
    type, public :: shard_comm
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: shard_layout
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: shard_dist_matrix
        type(c_ptr) :: handle = c_null_ptr
    end type
    type, public :: shard_solver
        type(c_ptr) :: handle = c_null_ptr
    end type

    !> What a solve did. Not converging is no error of the call, so look at `converged`.
    type, public :: shard_solver_result
        logical :: converged = .false., ill_conditioned = .false.
        character(16) :: reason = '', method = '', precond = '' !< Such as 'stagnated', 'cg' and 'ic0'.
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: residual = 0, scaled_residual = 0, condition = 0, setup_seconds = 0, solve_seconds = 0
        real(c_double) :: estimated_error = 0, excess = 0
        logical :: one_of_many = .false.
    end type

    !> status = shard_layout_create(comm, local_rows, layout): this rank has `local_rows` rows, after the lower ranks'.
    interface shard_layout_create
        module procedure create_layout_32, create_layout_64
    end interface

    !> status = shard_solver_solve(solver, b, x, result[, memory]): solves A x = b for this rank's rows of x. Both have
    !> the kind of the matrix's values, and may be longer. With two dimensions, each column is a right-hand side.
    interface shard_solver_solve
        module procedure solve_one, solve_several
    end interface

    enum, bind(c)
        enumerator :: no_type = -1, f32, f64, c32, c64, i32 = 7, i64
    end enum

    type, bind(c) :: c_array
        integer(c_int) :: element_type = no_type, memory = shard_memory_host
        integer(c_int64_t) :: length = 0
        type(c_ptr) :: values = c_null_ptr
    end type

    type, bind(c) :: c_table
        type(c_array) :: elements
        integer(c_int64_t) :: rows = 0, cols = 0
    end type

    type, bind(c) :: c_result
        integer(c_int64_t) :: iterations
        real(c_double) :: residual, scaled_residual, condition, setup_seconds, solve_seconds, estimated_error, excess
        type(c_ptr) :: reason, method, precond
        logical(c_bool) :: converged, ill_conditioned, one_of_many
    end type

    type, bind(c) :: c_layout_info
        integer(c_int64_t) :: rows, first, local_rows
    end type

    abstract interface
        type(c_ptr) function c_text() bind(c)
            import
        end function
        subroutine c_destroy(object) bind(c)
            import
            type(c_ptr), value :: object
        end subroutine
        integer(c_int) function c_assemble(layout, outer, columns, values, a) bind(c)
            import
            type(c_ptr), value :: layout
            type(c_array), intent(in) :: outer, columns, values
            type(c_ptr), intent(inout) :: a
        end function
    end interface

    procedure(c_text), bind(c, name='shard_last_error') :: c_last_error
    procedure(c_text), bind(c, name='shard_version') :: c_version
    procedure(c_destroy), bind(c, name='shard_comm_destroy') :: c_comm_destroy
    procedure(c_destroy), bind(c, name='shard_layout_destroy') :: c_layout_destroy
    procedure(c_destroy), bind(c, name='shard_dist_matrix_destroy') :: c_matrix_destroy
    procedure(c_destroy), bind(c, name='shard_solver_destroy') :: c_solver_destroy
    procedure(c_assemble), bind(c, name='shard_fortran_matrix_from_csr') :: c_from_csr
    procedure(c_assemble), bind(c, name='shard_fortran_matrix_from_triplets') :: c_from_triplets

    interface
        integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function
        integer(c_int) function c_comm_create(mpi, comm) bind(c, name='shard_fortran_comm_create')
            import
            integer(c_int), value :: mpi
            type(c_ptr), intent(inout) :: comm
        end function
        integer(c_int) function c_layout_create(comm, local_rows, layout) bind(c, name='shard_layout_create')
            import
            type(c_ptr), value :: comm
            integer(c_int64_t), value :: local_rows
            type(c_ptr), intent(inout) :: layout
        end function
        integer(c_int) function c_layout_describe(layout, info) bind(c, name='shard_layout_describe')
            import
            type(c_ptr), value :: layout
            type(c_layout_info), intent(out) :: info
        end function
        integer(c_int) function c_set_values(a, values) bind(c, name='shard_fortran_matrix_set_values')
            import
            type(c_ptr), value :: a
            type(c_array), intent(in) :: values
        end function
        integer(c_int) function c_set_coordinates(a, coordinates) bind(c, name='shard_fortran_matrix_set_coordinates')
            import
            type(c_ptr), value :: a
            type(c_table), intent(in) :: coordinates
        end function
        integer(c_int) function c_solver_create(a, options, solver) bind(c, name='shard_solver_create')
            import
            type(c_ptr), value :: a, options
            type(c_ptr), intent(inout) :: solver
        end function
        integer(c_int) function c_set_options(solver, text) bind(c, name='shard_fortran_solver_set_options')
            import
            type(c_ptr), value :: solver
            character(kind=c_char), intent(in) :: text(*)
        end function
        integer(c_int) function c_set_null_space(solver, constant, vectors) bind(c, name='shard_solver_set_null_space')
            import
            type(c_ptr), value :: solver, vectors
            logical(c_bool), value :: constant
        end function
        integer(c_int) function c_set_near_null_space(solver, block_size, vectors) &
            bind(c, name='shard_fortran_solver_set_near_null_space')
            import
            type(c_ptr), value :: solver
            integer(c_int), value :: block_size
            type(c_table), intent(in) :: vectors
        end function
        integer(c_int) function c_rigid_body_modes(layout, coordinates, modes) &
            bind(c, name='shard_fortran_rigid_body_modes')
            import
            type(c_ptr), value :: layout
            type(c_table), intent(in) :: coordinates, modes
        end function
        integer(c_int) function c_setup(solver) bind(c, name='shard_solver_setup')
            import
            type(c_ptr), value :: solver
        end function
        integer(c_int) function c_solve(solver, b, x, found) bind(c, name='shard_fortran_solver_solve')
            import
            type(c_ptr), value :: solver
            type(c_table), intent(in) :: b, x
            type(c_result), intent(out) :: found
        end function
    end interface

contains

    function text_at(address) result(text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(address, letters, [c_strlen(address)])
        allocate (character(size(letters)) :: text)
        text = transfer(letters, text)
    end function

    type(c_ptr) function address_of(array)
        type(*), intent(in), target :: array(..)
        address_of = c_null_ptr
        if (size(array, kind=c_int64_t) > 0 .and. is_contiguous(array)) address_of = c_loc(array)
    end function

    type(c_array) function describe(array, memory) result(described)
        class(*), intent(in), target :: array(:)
        integer, intent(in), optional :: memory
        integer(c_int) :: place
        place = shard_memory_host
        if (present(memory)) place = memory
        select type (array)
        type is (real(c_float))
            described = c_array(f32, place, 0, address_of(array))
        type is (real(c_double))
            described = c_array(f64, place, 0, address_of(array))
        type is (complex(c_float_complex))
            described = c_array(c32, place, 0, address_of(array))
        type is (complex(c_double_complex))
            described = c_array(c64, place, 0, address_of(array))
        type is (integer(c_int32_t))
            described = c_array(i32, place, 0, address_of(array))
        type is (integer(c_int64_t))
            described = c_array(i64, place, 0, address_of(array))
        class default
            described = c_array()
        end select
        described%length = size(array, kind=c_int64_t)
    end function

    type(c_table) function describe_table(array, memory) result(described)
        class(*), intent(in), target :: array(:, :)
        integer, intent(in), optional :: memory
        described = c_table(c_array(), size(array, 1, c_int64_t), size(array, 2, c_int64_t))
        select type (array)
        type is (real(c_float))
            described%elements = c_array(f32, values=address_of(array))
        type is (real(c_double))
            described%elements = c_array(f64, values=address_of(array))
        type is (complex(c_float_complex))
            described%elements = c_array(c32, values=address_of(array))
        type is (complex(c_double_complex))
            described%elements = c_array(c64, values=address_of(array))
        end select
        described%elements%length = size(array, kind=c_int64_t)
        if (present(memory)) described%elements%memory = memory
    end function

    !> The cause of this thread's latest failure.
    function shard_last_error() result(text)
        character(:), allocatable :: text
        text = text_at(c_last_error())
    end function

    !> The library's version, as 'major.minor.patch'.
    function shard_version() result(text)
        character(:), allocatable :: text
        text = text_at(c_version())
    end function

    !> Joins the ranks of a communicator; with mpi_f08, pass its MPI_VAL. Each takes a GPU if there is one.
    integer function shard_comm_create(mpi, comm) result(status)
        integer, intent(in) :: mpi
        type(shard_comm), intent(out) :: comm
        status = c_comm_create(int(mpi, c_int), comm%handle)
    end function

    integer function create_layout_64(comm, local_rows, layout) result(status)
        type(shard_comm), intent(in) :: comm
        integer(c_int64_t), intent(in) :: local_rows
        type(shard_layout), intent(out) :: layout
        status = c_layout_create(comm%handle, local_rows, layout%handle)
    end function

    integer function create_layout_32(comm, local_rows, layout) result(status)
        type(shard_comm), intent(in) :: comm
        integer(c_int32_t), intent(in) :: local_rows
        type(shard_layout), intent(out) :: layout
        status = create_layout_64(comm, int(local_rows, c_int64_t), layout)
    end function

    !> The global number of this rank's first row; 0 if the layout has not been created. Local.
    integer(c_int64_t) function shard_layout_first_row(layout) result(row)
        type(shard_layout), intent(in) :: layout
        type(c_layout_info) :: info
        row = 0
        if (c_layout_describe(layout%handle, info) == shard_ok) row = info%first + 1
    end function

    !> Copies this rank's rows of a square matrix. Its i-th row is at offsets(i) to offsets(i + 1) - 1 in `columns`,
    !> which are global and in any order, and in `values`. offsets(1) is 1.
    integer function shard_dist_matrix_from_csr(layout, offsets, columns, values, a, memory) result(status)
        type(shard_layout), intent(in) :: layout
        class(*), intent(in), target :: offsets(:), columns(:), values(:)
        type(shard_dist_matrix), intent(out) :: a
        integer, intent(in), optional :: memory
        status = c_from_csr(layout%handle, describe(offsets, memory), describe(columns, memory), &
                            describe(values, memory), a%handle)
    end function

    !> The same from entries in any rank's rows. Those of one position are summed.
    integer function shard_dist_matrix_from_triplets(layout, rows, columns, values, a, memory) result(status)
        type(shard_layout), intent(in) :: layout
        class(*), intent(in), target :: rows(:), columns(:), values(:)
        type(shard_dist_matrix), intent(out) :: a
        integer, intent(in), optional :: memory
        status = c_from_triplets(layout%handle, describe(rows, memory), describe(columns, memory), &
                                 describe(values, memory), a%handle)
    end function

    !> Replaces the values, which come in the order of those that the matrix was made from. Its solvers notice.
    integer function shard_dist_matrix_set_values(a, values, memory) result(status)
        type(shard_dist_matrix), intent(in) :: a
        class(*), intent(in), target :: values(:)
        integer, intent(in), optional :: memory
        status = c_set_values(a%handle, describe(values, memory))
    end function

    !> coordinates(:, n) is where this rank's n-th node is, in 1 to 3 dimensions. They give boxes for the option
    !> 'partition', and a structure's rigid-body modes. Ranks pass consecutive nodes.
    integer function shard_dist_matrix_set_coordinates(a, coordinates, memory) result(status)
        type(shard_dist_matrix), intent(in) :: a
        class(*), intent(in), target :: coordinates(:, :)
        integer, intent(in), optional :: memory
        status = c_set_coordinates(a%handle, describe_table(coordinates, memory))
    end function

    !> Makes a solver with the default options.
    integer function shard_solver_create(a, solver) result(status)
        type(shard_dist_matrix), intent(in) :: a
        type(shard_solver), intent(out) :: solver
        status = c_solver_create(a%handle, c_null_ptr, solver%handle)
    end function

    !> Changes the options that are named, as in 'solver=cg rtol=1e-10 initial-guess=yes'. A failure changes none.
    integer function shard_solver_set_options(solver, options) result(status)
        type(shard_solver), intent(in) :: solver
        character(*), intent(in) :: options
        status = c_set_options(solver%handle, options//c_null_char)
    end function

    !> Says whether the constant vector is in the matrix's null space, as in a pure Neumann problem.
    integer function shard_solver_set_null_space(solver, constant) result(status)
        type(shard_solver), intent(in) :: solver
        logical, intent(in) :: constant
        status = c_set_null_space(solver%handle, logical(constant, c_bool), c_null_ptr)
    end function

    !> Tells multigrid the unknowns of a node, or 0 to find them, and up to 8 vectors that A nearly annihilates.
    !> Each column of `vectors` has this rank's rows of one, with the kind of the matrix's values. They are copied.
    integer function shard_solver_set_near_null_space(solver, block_size, vectors, memory) result(status)
        type(shard_solver), intent(in) :: solver
        integer, intent(in) :: block_size
        class(*), intent(in), target, optional :: vectors(:, :)
        integer, intent(in), optional :: memory
        type(c_table) :: given
        if (present(vectors)) given = describe_table(vectors, memory)
        status = c_set_near_null_space(solver%handle, int(block_size, c_int), given)
    end function

    !> Makes such vectors for a structure: 3 columns of `modes` in 2 dimensions, or 6 in 3. coordinates(:, n) is where
    !> this rank's n-th node is. Ranks pass consecutive nodes, which need not be those of their rows.
    integer function shard_rigid_body_modes(layout, coordinates, modes, memory) result(status)
        type(shard_layout), intent(in) :: layout
        class(*), intent(in), target :: coordinates(:, :)
        class(*), intent(inout), target :: modes(:, :)
        integer, intent(in), optional :: memory
        status = c_rigid_body_modes(layout%handle, describe_table(coordinates, memory), describe_table(modes, memory))
    end function

    !> Builds or refreshes the preconditioner now, and not in the next solve.
    integer function shard_solver_setup(solver) result(status)
        type(shard_solver), intent(in) :: solver
        status = c_setup(solver%handle)
    end function

    integer function solve_one(solver, b, x, result, memory) result(status)
        type(shard_solver), intent(in) :: solver
        class(*), intent(in), target :: b(:)
        class(*), intent(inout), target :: x(:)
        type(shard_solver_result), intent(out) :: result
        integer, intent(in), optional :: memory
        status = solve_tables(solver, c_table(describe(b, memory), size(b, kind=c_int64_t), 1), &
                              c_table(describe(x, memory), size(x, kind=c_int64_t), 1), result)
    end function

    integer function solve_several(solver, b, x, result, memory) result(status)
        type(shard_solver), intent(in) :: solver
        class(*), intent(in), target :: b(:, :)
        class(*), intent(inout), target :: x(:, :)
        type(shard_solver_result), intent(out) :: result
        integer, intent(in), optional :: memory
        status = solve_tables(solver, describe_table(b, memory), describe_table(x, memory), result)
    end function

    integer function solve_tables(solver, b, x, result) result(status)
        type(shard_solver), intent(in) :: solver
        type(c_table), intent(in) :: b, x
        type(shard_solver_result), intent(out) :: result
        type(c_result) :: found
        status = c_solve(solver%handle, b, x, found)
        if (status /= shard_ok) return
        result = shard_solver_result(found%converged, found%ill_conditioned, '', '', '', found%iterations, &
                                     found%residual, found%scaled_residual, found%condition, &
                                     found%setup_seconds, found%solve_seconds, found%estimated_error, &
                                     found%excess, found%one_of_many)
        result%reason = text_at(found%reason)
        result%method = text_at(found%method)
        result%precond = text_at(found%precond)
    end function

    !> These four may be called in any order before MPI_Finalize, and are harmless on a handle that holds nothing.
    subroutine shard_solver_destroy(solver)
        type(shard_solver), intent(inout) :: solver
        call c_solver_destroy(solver%handle)
        solver%handle = c_null_ptr
    end subroutine

    subroutine shard_dist_matrix_destroy(a)
        type(shard_dist_matrix), intent(inout) :: a
        call c_matrix_destroy(a%handle)
        a%handle = c_null_ptr
    end subroutine

    subroutine shard_layout_destroy(layout)
        type(shard_layout), intent(inout) :: layout
        call c_layout_destroy(layout%handle)
        layout%handle = c_null_ptr
    end subroutine

    subroutine shard_comm_destroy(comm)
        type(shard_comm), intent(inout) :: comm
        call c_comm_destroy(comm%handle)
        comm%handle = c_null_ptr
    end subroutine
end module
