#include "periodic.h"

#include "kernels/common/any_value.h"
#include "support.h"

#include <stdlib.h>

enum { AXES = 3, DIRECTIONS = 27, STILL = 13 };

static int64_t step_along(int64_t point, int side, int axis, int step) {
    const int64_t stride = axis == 0 ? 1 : axis == 1 ? side : (int64_t)side * side, at = point / stride % side;
    return point + ((at + side + step) % side - at) * stride;
}

shard_dist_matrix *periodic_matrix(shard_comm *comm, int side) {
    enum { STENCIL = 1 + 2 * AXES };
    const int64_t rows = (int64_t)side * side * side;
    int64_t *offsets = bench_alloc(rows + 1, sizeof *offsets), *columns = bench_alloc(rows * STENCIL, sizeof *columns);
    double *values = bench_alloc(rows * STENCIL, sizeof *values);
    for (int64_t row = 0, k = 0; row < rows; offsets[++row] = k) {
        double *diagonal = &values[k];
        *diagonal = 1.0 / side / side;
        columns[k++] = row;
        for (int i = 0; i < 2 * AXES; i++, k++) {
            columns[k] = step_along(row, side, i / 2, i % 2 ? 1 : -1);
            values[k] = -1 - bench_uniform((uint64_t)i / 2, (uint64_t)(i % 2 ? row : columns[k]));
            *diagonal -= values[k];
        }
    }
    const shard_dist_csr csr = {SHARD_I64, SHARD_I64, SHARD_F64, 0, SHARD_MEMORY_HOST, offsets, columns, values};
    shard_layout *layout = NULL;
    shard_dist_matrix *a = NULL;
    bench_must(shard_layout_create(comm, rows, &layout));
    bench_must(shard_dist_matrix_from_csr(layout, NULL, &csr, &a));
    shard_layout_destroy(layout);
    free(offsets);
    free(columns);
    free(values);
    return a;
}

/* The grid points that stand for a matrix's rows and columns. */
typedef struct {
    int side;
    bool by_direction;
    const int64_t *rows, *columns;
} places;

/* Which of the neighbouring copies of the grid has the nearest image of the column. */
static int direction_of(const places *at, int64_t row, int64_t column) {
    int direction = 0;
    int64_t from = at->rows[row], to = at->columns[column];
    for (int axis = 0; axis < AXES; axis++, from /= at->side, to /= at->side) {
        const int64_t gap = 2 * (to % at->side - from % at->side);
        direction = 3 * direction + 1 + (gap > at->side) - (gap < -at->side);
    }
    return direction;
}

/* `ghosts` has a 1 for each direction and column that is wanted, and gets their numbers. */
static void connect_to_itself(shard_dist_matrix *m, bool by_direction, int64_t *ghosts) {
    const int64_t cols = m->columns->count;
    shard_route route = {.comm = m->comm};
    int64_t *picks = bench_alloc(DIRECTIONS * cols, sizeof *picks);
    bench_must(shard_peers_alloc(DIRECTIONS, &route.to));
    bench_must(shard_peers_alloc(DIRECTIONS, &route.from));
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        for (int64_t column = 0; column < cols; column++) {
            int64_t *ghost = &ghosts[direction * cols + column];
            if (*ghost) picks[ *ghost = m->ghost_count++] = column;
        }
        const int64_t length = m->ghost_count - route.to.items;
        if (length == 0 || (!by_direction && direction < DIRECTIONS - 1)) continue;
        shard_peers_add(&route.to, 0, length);
        shard_peers_add(&route.from, 0, length);
    }
    shard_halo_destroy(m->halo);
    bench_must(shard_halo_along(&route, SHARD_OK, picks, shard_type_size(m->type), &m->halo));
    free(picks);
}

/* Gives the entries their ghosts' numbers, in order within each row. */
static void sort_boundary(shard_type type, const int64_t *ghosts, shard_block_draft *draft, void *values) {
    for (int64_t row = 0; row < draft->rows; row++)
        for (int64_t k = draft->offsets[row]; k < draft->offsets[row + 1]; k++) {
            const int64_t ghost = ghosts[draft->columns[k]];
            const shard_scalar value = shard_value_at(type, values, k);
            int64_t to = k;
            for (; to > draft->offsets[row] && draft->columns[to - 1] > ghost; to--) {
                draft->columns[to] = draft->columns[to - 1];
                shard_set_value(type, values, to, shard_value_at(type, values, to - 1));
            }
            draft->columns[to] = ghost;
            shard_set_value(type, values, to, value);
        }
}

static void replace_interior(shard_dist_matrix *m, const shard_host_rows *inside) {
    shard_dist_matrix *made = NULL;
    shard_matrix *whole = m->interior;
    shard_spmv_plan_destroy(m->products[SHARD_OP_NONE][m->type].interior);
    m->products[SHARD_OP_NONE][m->type].interior = NULL;
    bench_must(shard_assemble_rows(m->rows, m->columns, SHARD_OK, m->type, inside, &made));
    m->interior = made->interior;
    made->interior = whole;
    shard_dist_matrix_destroy(made);
}

/* The matrix is then fit for products alone. */
static void split(shard_dist_matrix *m, places at) {
    const int64_t cols = m->columns->count;
    const size_t bytes = shard_type_size(m->type);
    shard_host_rows all = {0};
    shard_block_draft draft = {0};
    int64_t *ghosts = bench_alloc(DIRECTIONS * cols, sizeof *ghosts), kept = 0, moved = 0;
    void *values = bench_alloc(m->local_entries, bytes);
    bench_must(shard_dist_host_rows(m, &all));
    bench_must(shard_block_draft_alloc(all.rows, m->local_entries, &draft));
    for (int64_t row = 0, k = 0; row < all.rows; all.offsets[++row] = kept) {
        for (; k < all.offsets[row + 1]; k++) {
            const shard_scalar value = shard_value_at(m->type, all.values, k);
            const int direction = direction_of(&at, row, all.columns[k]);
            if (direction == STILL) {
                all.columns[kept] = all.columns[k];
                shard_set_value(m->type, all.values, kept++, value);
            } else {
                ghosts[draft.columns[moved] = direction * cols + all.columns[k]] = 1;
                shard_set_value(m->type, values, moved++, value);
            }
        }
        if (moved == draft.offsets[draft.rows]) continue;
        draft.targets[draft.rows] = row;
        draft.offsets[++draft.rows] = moved;
    }
    replace_interior(m, &all);
    connect_to_itself(m, at.by_direction, ghosts);
    sort_boundary(m->type, ghosts, &draft, values);
    bench_must(shard_buffer_clone(m->comm->device, SHARD_MEMORY_HOST, values, moved, bytes, &draft.values));
    shard_row_block_free(&m->boundary);
    bench_must(shard_row_block_create(m->comm->context, m->type, m->ghost_count, &draft, &m->boundary));
    shard_block_draft_free(&draft);
    shard_host_rows_free(&all);
    free(values);
    free(ghosts);
}

/* A coarse unknown lies where the largest entry of its row of R does. */
static int64_t *coarse_points(const shard_dist_matrix *r, const int64_t *fine) {
    shard_host_rows rows = {0};
    bench_must(shard_dist_host_rows(r, &rows));
    int64_t *points = bench_alloc(rows.rows, sizeof *points);
    for (int64_t row = 0; row < rows.rows; row++) {
        double largest = -1;
        for (int64_t k = rows.offsets[row]; k < rows.offsets[row + 1]; k++) {
            const double size = fabs(shard_value_at(r->type, rows.values, k).re);
            if (size > largest) points[row] = fine[rows.columns[k]];
            largest = fmax(largest, size);
        }
    }
    shard_host_rows_free(&rows);
    return points;
}

void loop_back(shard_dist_matrix *a, shard_amg *amg, int side, bool by_direction) {
    int64_t *fine = bench_alloc(a->rows->count, sizeof *fine);
    for (int64_t i = 0; i < a->rows->count; i++) fine[i] = i;
    split(a, (places){side, by_direction, fine, fine});
    for (int i = 0; amg && amg->levels[i].p; i++) {
        const shard_level *level = &amg->levels[i];
        int64_t *coarse = coarse_points(level->restriction->matrix, fine);
        if (level->a != a) split(level->a, (places){side, by_direction, fine, fine});
        split(level->p, (places){side, by_direction, fine, coarse});
        split(level->half_product->matrix, (places){side, by_direction, fine, coarse});
        split(level->restriction->matrix, (places){side, by_direction, coarse, fine});
        free(fine);
        fine = coarse;
    }
    free(fine);
    if (!amg) return;
    shard_replay_forget(&amg->cycle, amg->comm);
    bench_must(shard_plan_cycle(amg));
}
