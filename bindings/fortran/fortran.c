/* The C side of the Fortran module: it checks what Fortran knows about its arrays, and C does not. */
#include "dist/comm/arguments.h"
#include "dist/matrix/build.h"
#include "dist/transport/host.h"

#include <shard/fortran.h>
#include <shard/rigid_body.h>

/* Errors name the module's procedures. */
static const char from_csr[] = "shard_dist_matrix_from_csr", from_triplets[] = "shard_dist_matrix_from_triplets",
                  set_values[] = "shard_dist_matrix_set_values", set_options[] = "shard_solver_set_options",
                  solve[] = "shard_solver_solve", set_near_null_space[] = "shard_solver_set_near_null_space",
                  rigid_body_modes[] = "shard_rigid_body_modes",
                  set_coordinates[] = "shard_dist_matrix_set_coordinates";

#define REQUIRE_HANDLE(caller, handle)                                                                                 \
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, handle, handle, "has not been created")

/* Passes on an earlier failure. */
static shard_status check_array(const char *caller, shard_status status, const char *name,
                                const shard_fortran_array *array, shard_type type, int64_t needed) {
    SHARD_CHECK(status);
    if (array->type == SHARD_TYPE_AUTO)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED,
                                  "must be an integer, real or complex array of 32-bit or 64-bit kind");
    if (array->type != type)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_UNSUPPORTED, "must have the type %s, got %s",
                                  shard_type_name(type), shard_type_name(array->type));
    if (array->length < needed)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "has %lld elements, and %lld are needed",
                                  (long long)array->length, (long long)needed);
    if (array->length > 0 && !array->values)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "must be contiguous");
    return shard_check_choice(caller, "memory", array->memory, SHARD_MEMORY_BACKEND);
}

/* The first `rows` rows, where they are. */
static shard_status view_table(const char *caller, shard_status status, const char *name,
                               const shard_fortran_table *table, shard_type type, int64_t rows, shard_dense *out) {
    const shard_fortran_array *array = &table->elements;
    SHARD_CHECK(check_array(caller, status, name, array, type, 0));
    if (table->rows < rows)
        return SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_SIZE, "has %lld rows, and %lld are needed",
                                  (long long)table->rows, (long long)rows);
    *out = shard_dense_at(shard_dense_batch(type, rows, table->cols, table->rows, array->values),
                          array->memory == SHARD_MEMORY_HOST ? SHARD_LOCATION_HOST : SHARD_LOCATION_BACKEND);
    return SHARD_OK;
}

/* Fortran has a column for each node, and C a row. */
static shard_status view_coordinates(const char *caller, const shard_fortran_table *table, int least,
                                     shard_dense *out) {
    if (table->rows < least || table->rows > 3)
        return SHARD_BAD_ARGUMENT(caller, "coordinates", SHARD_ERR_SIZE,
                                  "must have the shape %s(2, nodes) or (3, nodes), got (%lld, %lld)",
                                  least == 1 ? "(1, nodes), " : "", (long long)table->rows, (long long)table->cols);
    SHARD_CHECK(view_table(caller, SHARD_OK, "coordinates", table, table->elements.type, table->rows, out));
    *out = shard_dense_at(shard_dense_matrix(out->type, SHARD_ROW_MAJOR, out->cols, out->rows, out->ld, out->values),
                          out->location);
    return SHARD_OK;
}

static shard_solver_info describe(const shard_solver *solver) {
    shard_solver_info info = {0};
    (void)shard_solver_describe(solver, &info);
    return info;
}

shard_status shard_fortran_comm_create(MPI_Fint mpi, shard_comm **out) {
    int started = 0;
    MPI_Initialized(&started);
    return shard_comm_create(NULL, started ? MPI_Comm_f2c(mpi) : MPI_COMM_WORLD, NULL, out);
}

static shard_status count_entries(const shard_layout *layout, const shard_fortran_array *offsets, int64_t *entries) {
    if (layout->count == 0) return SHARD_OK;
    const shard_type type = offsets->type == SHARD_I64 ? SHARD_I64 : SHARD_I32;
    SHARD_CHECK(check_array(from_csr, SHARD_OK, "offsets", offsets, type, layout->count + 1));
    const shard_ints ints = shard_ints_of(offsets->values, type);
    int64_t end = 0;
    if (offsets->memory == SHARD_MEMORY_HOST) end = shard_ints_get(ints, layout->count);
    else SHARD_CHECK(shard_ints_read(layout->comm->device, ints, layout->count, &end));
    *entries = end > 0 ? end - 1 : 0;
    return SHARD_OK;
}

shard_status shard_fortran_matrix_from_csr(shard_layout *layout, const shard_fortran_array *offsets,
                                           const shard_fortran_array *columns, const shard_fortran_array *values,
                                           shard_dist_matrix **out) {
    REQUIRE_HANDLE(from_csr, layout);
    int64_t entries = 0;
    shard_status status = count_entries(layout, offsets, &entries);
    status = check_array(from_csr, status, "columns", columns, columns->type, entries);
    status = check_array(from_csr, status, "values", values, values->type, entries);
    SHARD_CHECK(shard_agree(layout->comm, status));
    const shard_dist_csr csr = {offsets->type,  columns->type,   values->type,    1,
                                values->memory, offsets->values, columns->values, values->values};
    return shard_dist_matrix_from_csr(layout, NULL, &csr, out);
}

shard_status shard_fortran_matrix_from_triplets(shard_layout *layout, const shard_fortran_array *rows,
                                                const shard_fortran_array *columns, const shard_fortran_array *values,
                                                shard_dist_matrix **out) {
    REQUIRE_HANDLE(from_triplets, layout);
    const int64_t longer = rows->length > columns->length ? rows->length : columns->length;
    const int64_t count = longer > values->length ? longer : values->length;
    shard_status status = check_array(from_triplets, SHARD_OK, "rows", rows, rows->type, count);
    status = check_array(from_triplets, status, "columns", columns, rows->type, count);
    status = check_array(from_triplets, status, "values", values, values->type, count);
    SHARD_CHECK(shard_agree(layout->comm, status));
    const shard_dist_triplets triplets = {count,          rows->type,   values->type,    1,
                                          values->memory, rows->values, columns->values, values->values};
    return shard_dist_matrix_from_triplets(layout, NULL, &triplets, out);
}

shard_status shard_fortran_matrix_set_values(shard_dist_matrix *a, const shard_fortran_array *values) {
    REQUIRE_HANDLE(set_values, a);
    const int64_t count = a->value_map ? a->value_map->inputs : a->local_entries;
    SHARD_CHECK(shard_agree(a->comm, check_array(set_values, SHARD_OK, "values", values, a->type, count)));
    return shard_dist_matrix_set_values(a, values->memory, values->values);
}

shard_status shard_fortran_matrix_set_coordinates(shard_dist_matrix *a, const shard_fortran_table *coordinates) {
    REQUIRE_HANDLE(set_coordinates, a);
    shard_dense points = {0};
    SHARD_CHECK(shard_agree(a->comm, view_coordinates(set_coordinates, coordinates, 1, &points)));
    return shard_dist_matrix_set_coordinates(a, points);
}

shard_status shard_fortran_solver_set_options(shard_solver *solver, const char *text) {
    REQUIRE_HANDLE(set_options, solver);
    shard_solver_options options = shard_solver_defaults();
    SHARD_CHECK(shard_solver_get_options(solver, &options));
    SHARD_CHECK(shard_agree(describe(solver).layout->comm, shard_solver_options_parse(&options, NULL, text)));
    return shard_solver_set_options(solver, &options);
}

shard_status shard_fortran_solver_solve(shard_solver *solver, const shard_fortran_table *b,
                                        const shard_fortran_table *x, shard_fortran_result *result) {
    REQUIRE_HANDLE(solve, solver);
    const shard_solver_info system = describe(solver);
    const int64_t rows = system.layout->count;
    shard_dense sides = {0}, solutions = {0};
    const shard_status status = view_table(solve, SHARD_OK, "b", b, system.type, rows, &sides);
    SHARD_CHECK(shard_agree(system.layout->comm, view_table(solve, status, "x", x, system.type, rows, &solutions)));
    shard_solver_result found;
    SHARD_CHECK(shard_solver_solve(solver, sides, solutions, &found));
    *result = (shard_fortran_result){.iterations = found.iterations,
                                     .residual = found.residual,
                                     .scaled_residual = found.scaled_residual,
                                     .condition = found.condition,
                                     .setup_seconds = found.setup_seconds,
                                     .solve_seconds = found.solve_seconds,
                                     .estimated_error = found.estimated_error,
                                     .excess = found.excess,
                                     .reason = shard_stop_reason_name(found.reason),
                                     .method = found.method,
                                     .precond = found.precond,
                                     .converged = found.reason == SHARD_STOP_CONVERGED,
                                     .ill_conditioned = found.ill_conditioned,
                                     .one_of_many = found.one_of_many};
    return SHARD_OK;
}

shard_status shard_fortran_solver_set_near_null_space(shard_solver *solver, int block_size,
                                                      const shard_fortran_table *vectors) {
    REQUIRE_HANDLE(set_near_null_space, solver);
    const shard_layout *layout = describe(solver).layout;
    shard_dense taken = {0};
    shard_status status = SHARD_OK;
    if (vectors->cols > 0)
        status =
            view_table(set_near_null_space, status, "vectors", vectors, vectors->elements.type, layout->count, &taken);
    SHARD_CHECK(shard_agree(layout->comm, status));
    return shard_solver_set_near_null_space(solver, block_size, taken.cols > 0 ? &taken : NULL);
}

shard_status shard_fortran_rigid_body_modes(shard_layout *layout, const shard_fortran_table *coordinates,
                                            const shard_fortran_table *modes) {
    REQUIRE_HANDLE(rigid_body_modes, layout);
    shard_dense points = {0}, made = {0};
    shard_status status = view_coordinates(rigid_body_modes, coordinates, 2, &points);
    status = view_table(rigid_body_modes, status, "modes", modes, modes->elements.type, layout->count, &made);
    SHARD_CHECK(shard_agree(layout->comm, status));
    return shard_rigid_body_modes(layout, points, made);
}
