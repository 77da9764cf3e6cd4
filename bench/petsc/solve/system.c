#include "system.h"

#include <math.h>
#include <stdlib.h>

static PetscInt *narrowed(const int64_t *ints, int64_t count) {
    PetscInt *copy = bench_alloc(count, sizeof *copy);
    for (int64_t i = 0; i < count; i++) must(PetscIntCast(ints[i], &copy[i]));
    return copy;
}

static Mat copy_to_petsc(const shard_dist_matrix *a, int block_size) {
    shard_dist_matrix_info size;
    bench_must(shard_dist_matrix_describe(a, &size));
    host_rows rows = fetch_rows(a);
    PetscInt *offsets = narrowed(rows.offsets, size.local_rows + 1);
    PetscInt *columns = narrowed(rows.columns, size.local_entries);
    Mat copy = NULL;
    must(MatCreate(PETSC_COMM_WORLD, &copy));
    must(MatSetSizes(copy, (PetscInt)size.local_rows, (PetscInt)size.local_cols, PETSC_DETERMINE, PETSC_DETERMINE));
    must(MatSetBlockSize(copy, block_size));
    must(MatSetType(copy, MATAIJ));
    must(MatSeqAIJSetPreallocationCSR(copy, offsets, columns, rows.values));
    must(MatMPIAIJSetPreallocationCSR(copy, offsets, columns, rows.values));
    free(offsets);
    free(columns);
    free_rows(&rows);
    return copy;
}

shard_dist_matrix *system_matrix(const linear_system *system) {
    shard_dist_matrix *a = NULL;
    if (system->files.a.rows > 0) return bench_folder_matrix(&system->files, bench_shard_comm());
    bench_must(shard_problem_create(bench_shard_comm(), system->name, SHARD_F64, &a));
    return a;
}

static void finish_generated(linear_system *system, shard_dist_matrix *a, const shard_dist_matrix_info *info) {
    shard_problem_info size;
    shard_dist_properties is;
    double *x = NULL;
    bench_must(shard_problem_describe(system->name, &size));
    bench_must(shard_dist_matrix_properties(a, &is));
    system->kind = size.unknowns > 1 ? KIND_STRUCTURE : is.symmetric ? KIND_SYMMETRIC : KIND_NONSYMMETRIC;
    system->a = copy_to_petsc(a, size.unknowns);
    system->modes = bench_modes(bench_shard_context(), bench_shard_comm(), system->name, a);
    must(MatCreateVecs(system->a, &system->exact, &system->b));
    must(VecGetArray(system->exact, &x));
    for (int64_t i = 0; i < info->local_rows; i++) x[i] = 2 * shard_problem_random(0, info->first_row + i) - 1;
    must(VecRestoreArray(system->exact, &x));
    must(MatMult(system->a, system->exact, system->b));
}

static void finish_read(linear_system *system, const shard_dist_matrix *a, const shard_dist_matrix_info *info) {
    const bench_folder *files = &system->files;
    shard_dist_matrix *gradient = bench_folder_gradient(files, bench_shard_comm());
    double *b = NULL;
    system->kind = files->kind;
    system->a = copy_to_petsc(a, files->kind == KIND_STRUCTURE ? 3 : 1);
    if (gradient) system->gradient = copy_to_petsc(gradient, 1);
    shard_dist_matrix_destroy(gradient);
    must(MatCreateVecs(system->a, &system->exact, &system->b));
    must(VecGetArray(system->b, &b));
    must(PetscArraycpy(b, (double *)files->b.values + info->first_row, info->local_rows));
    must(VecRestoreArray(system->b, &b));
    if (files->kind != KIND_STRUCTURE) return;
    system->modes = bench_new_vectors(bench_shard_context(), info->local_rows, 6);
    bench_must(shard_rigid_body_modes(info->row_layout, bench_folder_coordinates(files), system->modes));
}

linear_system system_create(const char *name) {
    linear_system system = {.name = name};
    shard_dist_matrix_info info;
    if (bench_is_folder(name)) system.files = bench_folder_read(name);
    shard_dist_matrix *a = system_matrix(&system);
    bench_must(shard_dist_matrix_describe(a, &info));
    if (system.files.a.rows > 0) finish_read(&system, a, &info);
    else finish_generated(&system, a, &info);
    shard_dist_matrix_destroy(a);
    return system;
}

void system_free(linear_system *system) {
    must(MatDestroy(&system->a));
    must(MatDestroy(&system->gradient));
    must(VecDestroy(&system->b));
    must(VecDestroy(&system->exact));
    shard_free(bench_shard_context(), system->modes.values);
    bench_folder_free(&system->files);
}

double relative_norm(Vec part, Vec whole) {
    double above = 0, below = 0;
    must(VecNorm(part, NORM_2, &above));
    must(VecNorm(whole, NORM_2, &below));
    return above / below;
}

void system_judge(const linear_system *system, Vec x, attempt *result) {
    Vec difference = NULL;
    must(VecDuplicate(x, &difference));
    must(MatResidual(system->a, system->b, x, difference));
    result->residual = relative_norm(difference, system->b);
    result->failure = result->residual <= BENCH_RTOL ? NULL : "not converged";
    result->error = NAN;
    if (system->exact) {
        must(VecWAXPY(difference, -1, system->exact, x));
        result->error = relative_norm(difference, system->exact);
    }
    must(VecDestroy(&difference));
}
