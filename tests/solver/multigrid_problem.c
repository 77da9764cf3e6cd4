#include "multigrid_problem.h"

#include <stdio.h>
#include <string.h>

ref_value *diagonal_of(const ref_matrix *a, int64_t row) {
    int64_t k = a->offsets[row];
    while (a->columns[k] != row) k++;
    return &a->values[k];
}

ref_matrix poisson(int64_t nx, int64_t ny, int64_t nz) {
    ref_matrix a = ref_stencil(nx, ny, nz, 7);
    ref_set_constant(&a, SHARD_F64, nz > 1 ? 6 : 4, -1);
    return a;
}

ref_matrix floating_plate(int64_t n, double leak) {
    const ref_matrix a = ref_stencil(n, n, 1, 7);
    for (int64_t i = 0; i < a.rows; i++) {
        ref_value sum = leak;
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++)
            if (a.columns[k] != i) sum -= a.values[k] = -1.5 - 0.5 * sin((double)(i + a.columns[k]));
        *diagonal_of(&a, i) = sum;
    }
    return a;
}

ref_matrix whirl(int64_t n, double peclet) {
    const ref_matrix a = poisson(n, n, 1);
    for (int64_t i = 0; i < a.rows; i++) {
        const int64_t across = i % n, up = i / n;
        const double x = (double)(2 * across + 1 - n) / (double)n, y = (double)(2 * up + 1 - n) / (double)n;
        const double u = peclet * y * (1 - x * x), v = -peclet * x * (1 - y * y);
        *diagonal_of(&a, i) += fabs(u) + fabs(v);
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
            if (a.columns[k] == i - (u > 0 ? 1 : -1)) a.values[k] -= fabs(u);
            if (a.columns[k] == i - (v > 0 ? n : -n)) a.values[k] -= fabs(v);
        }
    }
    return a;
}

ref_matrix fibres(int64_t n, double angle) {
    static const double stiffness[] = {-1, 2, -1}, mass[] = {1.0 / 6, 4.0 / 6, 1.0 / 6};
    const double weak = 1e-3, c = cos(angle), s = sin(angle);
    const ref_matrix a = ref_stencil(n, n, 1, 27);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
            const int64_t dx = a.columns[k] % n - i % n, dy = a.columns[k] / n - i / n;
            a.values[k] = (c * c + weak * s * s) * stiffness[dx + 1] * mass[dy + 1] +
                          (s * s + weak * c * c) * mass[dx + 1] * stiffness[dy + 1] -
                          (1 - weak) * c * s * (double)(dx * dy) / 2;
        }
    return a;
}

static double position(const int64_t box[3], int64_t node, int64_t axis) {
    const int64_t line = node / box[0], plane = line / box[1];
    return (double)(axis == 0 ? node % box[0] : axis == 1 ? line % box[1] : plane);
}

static near_null rigid_modes(const int64_t box[3], int dimensions, int64_t rows) {
    near_null modes = {dimensions, dimensions == 2 ? 3 : 6, NULL};
    modes.vectors = test_alloc(modes.count * rows, sizeof *modes.vectors);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t node = row / dimensions, axis = row % dimensions;
        modes.vectors[axis * rows + row] = 1;
        for (int64_t from = 0; from < modes.count - dimensions; from++) {
            const int64_t to = (from + 1) % dimensions;
            ref_value *turn = &modes.vectors[(dimensions + from) * rows + row];
            if (axis == from) *turn = -position(box, node, to);
            if (axis == to) *turn = position(box, node, from);
        }
    }
    return modes;
}

ref_matrix truss(int64_t nx, int64_t ny, int64_t nz, near_null *modes) {
    const int64_t box[] = {nx, ny, nz};
    const int dimensions = nz > 1 ? 3 : 2;
    const ref_matrix nodes = ref_stencil(nx, ny, nz, 27), a = ref_blocks(&nodes, dimensions);
    for (int64_t row = 0; row < a.rows; row++) {
        const int64_t node = row / dimensions, axis = row % dimensions;
        ref_value *own = diagonal_of(&a, row) - axis;
        own[axis] = node % nx == 0;
        for (int64_t k = a.offsets[row]; k < a.offsets[row + 1]; k++) {
            const int64_t other = a.columns[k] / dimensions, other_axis = a.columns[k] % dimensions;
            const double stiffness = (position(box, other, axis) - position(box, node, axis)) *
                                     (position(box, other, other_axis) - position(box, node, other_axis));
            a.values[k] -= stiffness;
            own[other_axis] += stiffness;
        }
    }
    *modes = rigid_modes(box, dimensions, a.rows);
    return a;
}

ref_matrix side_by_side(const ref_matrix *a, int64_t count) {
    const ref_matrix all = ref_new(count * a->rows, count * a->rows, count * a->entries);
    for (int64_t i = 0; i < all.rows; i++) all.offsets[i + 1] = i / a->rows * a->entries + a->offsets[i % a->rows + 1];
    for (int64_t k = 0; k < all.entries; k++) {
        all.columns[k] = k / a->entries * a->rows + a->columns[k % a->entries];
        all.values[k] = a->values[k % a->entries];
    }
    return all;
}

ref_matrix undirected(const ref_matrix *a) {
    const ref_matrix mirrored = ref_apply(a, SHARD_OP_TRANSPOSE), both = ref_union(a, &mirrored);
    return ref_with_diagonal(&both);
}

void scale_matrix(ref_matrix *a, ref_value factor) {
    for (int64_t k = 0; k < a->entries; k++) a->values[k] *= factor;
}

near_null twist(ref_matrix *a, double angle) {
    const near_null twisted = {1, 1, test_alloc(a->rows, sizeof(ref_value))};
    for (int64_t i = 0; i < a->rows; i++) {
        twisted.vectors[i] = cexp(ref_complex(0, -angle * (double)i));
        for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
            a->values[k] *= cexp(ref_complex(0, angle * (double)(a->columns[k] - i)));
    }
    return twisted;
}

shard_dense scatter_vectors(const problem *p, near_null given) {
    const int64_t stride = p->count + 3, length = stride * given.count;
    ref_value *mine = test_alloc(length, sizeof *mine);
    for (int64_t j = 0; j < given.count; j++)
        memcpy(mine + j * stride, given.vectors + j * p->a.rows + p->first, (size_t)p->count * sizeof *mine);
    const void *values = test_upload(p->env, ref_pack(p->type, length, mine), (size_t)length * ref_size(p->type));
    return shard_dense_batch(p->type, p->count, given.count, stride, p->count > 0 ? values : NULL);
}

void set_near_null(const problem *p, shard_solver *solver, near_null given) {
    const shard_dense vectors = scatter_vectors(p, given);
    MUST(shard_solver_set_near_null_space(solver, given.block_size, given.count > 0 ? &vectors : NULL));
}

shard_solver *new_multigrid(const problem *p, const char *text) {
    char options[160];
    snprintf(options, sizeof options, "precond=amg %s", text);
    test_describe("%lld rows of %s, options '%s'", (long long)p->a.rows, shard_type_name(p->type), options);
    return new_solver(p, options);
}

multigrid_run run_multigrid(const problem *p, shard_solver *solver) {
    multigrid_run run = {.s = solve_with(p, solver, NULL)};
    run.steps = run.s.result.iterations;
    EXPECT_EQ("reason", run.s.result.reason, SHARD_STOP_CONVERGED);
    EXPECT_AT_MOST("residual", run.s.residual, tolerance_of(p->type) + 4 * ref_epsilon(p->type));
    EXPECT("by multigrid", strcmp(run.s.result.precond, "amg") == 0);
    MUST(shard_solver_describe_multigrid(solver, &run.info));
    return run;
}

multigrid_run converge_by_multigrid(const problem *p, const char *text) {
    return run_multigrid(p, new_multigrid(p, text));
}

ref_matrix renumbered_truss(const int64_t box[3], int how, near_null *modes) {
    const ref_matrix a = truss(box[0], box[1], box[2], modes);
    const int size = modes->block_size;
    const int64_t nodes = box[0] * box[1] * box[2];
    int64_t *numbers = test_alloc(a.rows, sizeof *numbers), rows = 0, entries = 0;
    for (int64_t i = 0; i < a.rows; i++) {
        const int64_t row = how & BY_AXIS ? i % nodes * size + i / nodes : i;
        numbers[row] = how & ROLLER && row % size == 1 && row / size / box[0] % box[1] == 0 ? -1 : rows++;
    }
    int64_t *row_of = test_alloc(a.entries, sizeof *row_of);
    ref_value *vectors = test_alloc(modes->count * rows, sizeof *vectors);
    for (int64_t row = 0; row < a.rows; row++) {
        if (numbers[row] < 0) continue;
        for (int j = 0; j < modes->count; j++) vectors[j * rows + numbers[row]] = modes->vectors[j * a.rows + row];
        for (int64_t k = a.offsets[row]; k < a.offsets[row + 1]; k++) {
            if (numbers[a.columns[k]] < 0) continue;
            row_of[entries] = numbers[row];
            a.columns[entries] = numbers[a.columns[k]];
            a.values[entries++] = a.values[k];
        }
    }
    *modes = (near_null){0, modes->count, vectors};
    const ref_matrix unsorted = ref_from_triplets(rows, rows, entries, row_of, a.columns, a.values);
    return ref_sorted(&unsorted);
}
