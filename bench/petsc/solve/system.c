#include "system.h"

#include <stdlib.h>

static PetscInt *narrowed(const int64_t *ints, int64_t count) {
    PetscInt *copy = bench_alloc(count, sizeof *copy);
    for (int64_t i = 0; i < count; i++) must(PetscIntCast(ints[i], &copy[i]));
    return copy;
}

static Mat copy_to_petsc(const shard_dist_matrix *a, const shard_dist_matrix_info *info, int block_size) {
    host_rows rows = fetch_rows(a);
    PetscInt *offsets = narrowed(rows.offsets, info->local_rows + 1);
    PetscInt *columns = narrowed(rows.columns, info->local_entries);
    Mat copy = NULL;
    must(MatCreate(PETSC_COMM_WORLD, &copy));
    must(MatSetSizes(copy, (PetscInt)info->local_rows, (PetscInt)info->local_rows, PETSC_DETERMINE, PETSC_DETERMINE));
    must(MatSetBlockSize(copy, block_size));
    must(MatSetType(copy, MATAIJ));
    must(MatSeqAIJSetPreallocationCSR(copy, offsets, columns, rows.values));
    must(MatMPIAIJSetPreallocationCSR(copy, offsets, columns, rows.values));
    free(offsets);
    free(columns);
    free_rows(&rows);
    return copy;
}

static Vec make_right_hand_side(Mat a, const shard_dist_matrix_info *info) {
    Vec x = NULL, b = NULL;
    double *values = NULL;
    must(MatCreateVecs(a, &x, &b));
    must(VecGetArray(x, &values));
    for (int64_t i = 0; i < info->local_rows; i++) values[i] = 2 * shard_problem_random(0, info->first_row + i) - 1;
    must(VecRestoreArray(x, &values));
    must(MatMult(a, x, b));
    must(VecDestroy(&x));
    return b;
}

linear_system system_create(const char *name) {
    linear_system system = {.name = name};
    shard_dist_matrix *a = NULL;
    shard_dist_matrix_info info;
    shard_dist_properties is;
    bench_must(shard_problem_describe(name, &system.size));
    bench_must(shard_problem_create(bench_shard_comm(), name, SHARD_F64, &a));
    bench_must(shard_dist_matrix_describe(a, &info));
    bench_must(shard_dist_matrix_properties(a, &is));
    system.kind = system.size.unknowns > 1 ? KIND_STRUCTURE : is.symmetric ? KIND_SYMMETRIC : KIND_NONSYMMETRIC;
    system.a = copy_to_petsc(a, &info, system.size.unknowns);
    system.b = make_right_hand_side(system.a, &info);
    system.modes = bench_modes(bench_shard_context(), bench_shard_comm(), name, a);
    shard_dist_matrix_destroy(a);
    return system;
}

void system_free(linear_system *system) {
    must(MatDestroy(&system->a));
    must(VecDestroy(&system->b));
    shard_free(bench_shard_context(), system->modes.values);
}

void system_judge(const linear_system *system, Vec x, attempt *result) {
    Vec residual = NULL;
    double norm = 0, b_norm = 0;
    must(VecDuplicate(x, &residual));
    must(MatResidual(system->a, system->b, x, residual));
    must(VecNorm(residual, NORM_2, &norm));
    must(VecNorm(system->b, NORM_2, &b_norm));
    must(VecDestroy(&residual));
    result->residual = norm / b_norm;
    result->failure = result->residual <= BENCH_RTOL ? NULL : "not converged";
}
