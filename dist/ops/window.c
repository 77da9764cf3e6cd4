#include "window.h"

#include <stdlib.h>

SHARD_INLINE void add_entry(shard_csr_view *view, bool write, int64_t column, int64_t source) {
    if (write) {
        shard_ints_set(view->columns, view->entries, column);
        shard_ints_set(view->source, view->entries, source);
    }
    view->entries++;
}

SHARD_INLINE void end_row(shard_csr_view *view, bool write, int32_t *targets, int64_t place) {
    if (write && targets) targets[view->rows] = (int32_t)place;
    view->rows++;
    if (write) shard_ints_set(view->offsets, view->rows, view->entries);
}

/* The window's three patterns are written twice: first without arrays, to learn their sizes. Returns the last slot that
 * the rows need, or -1. */
SHARD_INLINE int64_t deal_entries(const shard_window_source *from, const int32_t *rows, bool write, shard_window *out) {
    const shard_dist_schedule schedule = *from->schedule;
    const int16_t window = schedule.window_of[rows[0]];
    shard_csr_view triangle = out->triangle.view, earlier = out->earlier.pattern.view,
                   ghosts = out->ghosts.pattern.view;
    int64_t last_slot = -1;
    for (int64_t place = 0, cursor = 0; place < out->count; place++) {
        const shard_needs needs = shard_needs_of(&schedule, rows[place], &cursor);
        const int64_t earlier_before = earlier.entries;
        if (needs.diagonal >= 0 && !schedule.lower) add_entry(&triangle, write, place, needs.diagonal);
        for (int64_t k = needs.begin; k < needs.end; k++) {
            const int64_t column = shard_column_of(&schedule.blocks.interior.view, k);
            if (schedule.window_of[column] == window) add_entry(&triangle, write, from->places[column], k);
            else add_entry(&earlier, write, column, k);
        }
        if (needs.diagonal >= 0 && schedule.lower) add_entry(&triangle, write, place, needs.diagonal);
        for (int64_t k = needs.ghost_begin; k < needs.ghost_end; k++) {
            const int64_t slot = schedule.slots[shard_needed_ghost(&schedule, k)];
            add_entry(&ghosts, write, slot, k);
            if (slot > last_slot) last_slot = slot;
        }
        end_row(&triangle, write, NULL, place);
        if (earlier.entries > earlier_before) end_row(&earlier, write, out->earlier.targets.data, place);
        if (needs.ghost_end > needs.ghost_begin) end_row(&ghosts, write, out->ghosts.targets.data, place);
    }
    out->triangle.view = triangle;
    out->earlier.pattern.view = earlier;
    out->ghosts.pattern.view = ghosts;
    return last_slot;
}

static shard_csr_view empty_view(const shard_matrix *block, int64_t cols, bool conjugate) {
    const shard_csr_view whole = shard_matrix_view(block);
    return (shard_csr_view){.cols = cols,
                            .offsets.wide = whole.offsets.wide,
                            .columns.wide = whole.columns.wide,
                            .source.wide = whole.offsets.wide,
                            .type = whole.type,
                            .values = whole.values,
                            .conjugate = conjugate};
}

static shard_status make_room(shard_device *device, shard_pattern *pattern, shard_buffer *targets) {
    shard_csr_view *view = &pattern->view;
    if (view->rows == 0) return SHARD_OK;
    SHARD_CHECK(shard_ints_draft(device, view->rows + 1, view->offsets.wide, &pattern->offsets, &view->offsets));
    SHARD_CHECK(shard_ints_draft(device, view->entries, view->columns.wide, &pattern->columns, &view->columns));
    SHARD_CHECK(shard_ints_draft(device, view->entries, view->source.wide, &pattern->source, &view->source));
    if (targets) SHARD_CHECK(shard_host_draft(device, view->rows, sizeof(int32_t), targets));
    view->rows = view->entries = 0;
    shard_ints_set(view->offsets, 0, 0);
    return SHARD_OK;
}

static shard_status publish(shard_device *device, shard_pattern *pattern) {
    SHARD_CHECK(shard_ints_publish(device, &pattern->offsets, &pattern->view.offsets));
    SHARD_CHECK(shard_ints_publish(device, &pattern->columns, &pattern->view.columns));
    return shard_ints_publish(device, &pattern->source, &pattern->view.source);
}

static shard_status make_coupling(shard_device *device, shard_coupling *coupling) {
    if (coupling->pattern.view.rows == 0) return SHARD_OK;
    shard_product product = SHARD_PRODUCT_COUNT;
    shard_type compute = coupling->pattern.view.type;
    (void)shard_product_find(compute, compute, compute, &product, &compute);
    SHARD_CHECK(publish(device, &coupling->pattern));
    SHARD_CHECK(shard_host_publish(device, &coupling->targets));
    return device->kernels.spmv.analyse(device, &coupling->pattern.view, product, SHARD_REPACK_FOR_SPEED,
                                        &coupling->analysis);
}

static shard_status make_sweep(const shard_window_source *source, shard_window *window) {
    shard_device *device = source->a->comm->device;
    const shard_sweep_options options = {.diag = source->diag, .systems = 1, .value_sets = 1, .may_repack = true};
    const shard_csr_view *view = &window->triangle.view;
    SHARD_CHECK(publish(device, &window->triangle));
    SHARD_CHECK(device->kernels.triangular.analyse(device, view, source->schedule->lower ? SHARD_LOWER : SHARD_UPPER,
                                                   NULL, &window->schedule));
    return device->kernels.triangular.prepare(device, window->schedule, view, &options, &window->sweep);
}

static shard_status find_runs(const int32_t *rows, shard_window *window) {
    enum { WORTH_A_COPY = 32 };
    int64_t runs = 0;
    for (int64_t i = 0; i < window->count; i++) runs += i == 0 || rows[i] != rows[i - 1] + 1;
    if (runs * WORTH_A_COPY > window->count) return SHARD_OK;
    SHARD_CHECK(SHARD_HOST_ALLOC(window->runs, 2 * runs));
    for (int64_t i = 0; i < window->count; i++) {
        if (i == 0 || rows[i] != rows[i - 1] + 1) window->runs[2 * window->run_count++] = rows[i];
        window->runs[2 * window->run_count - 1]++;
    }
    return SHARD_OK;
}

shard_status shard_window_create(const shard_window_source *source, int64_t count, const int32_t *rows,
                                 shard_window *window) {
    const shard_dist_matrix *a = source->a;
    shard_device *device = a->comm->device;
    window->count = count;
    window->triangle.view = empty_view(a->interior, count, source->conjugate);
    window->earlier.pattern.view = empty_view(a->interior, a->rows->count, source->conjugate);
    window->ghosts.pattern.view = empty_view(a->boundary.matrix, source->schedule->in.items, source->conjugate);
    const int64_t last_slot = deal_entries(source, rows, false, window);
    window->awaited = last_slot < 0 ? 0 : shard_peer_of(&source->schedule->in, last_slot) + 1;
    SHARD_CHECK(make_room(device, &window->triangle, NULL));
    SHARD_CHECK(make_room(device, &window->earlier.pattern, &window->earlier.targets));
    SHARD_CHECK(make_room(device, &window->ghosts.pattern, &window->ghosts.targets));
    deal_entries(source, rows, true, window);
    SHARD_CHECK(make_sweep(source, window));
    SHARD_CHECK(make_coupling(device, &window->earlier));
    SHARD_CHECK(make_coupling(device, &window->ghosts));
    SHARD_CHECK(shard_buffer_clone(device, SHARD_MEMORY_HOST, rows, count, sizeof *rows, &window->rows));
    return device->backend == SHARD_BACKEND_CPU ? find_runs(rows, window) : SHARD_OK;
}

static void free_coupling(shard_device *device, shard_coupling *coupling) {
    device->kernels.spmv.destroy(device, coupling->analysis);
    shard_pattern_free(&coupling->pattern);
    shard_buffer_free(&coupling->targets);
}

void shard_window_free(shard_device *device, shard_window *window) {
    device->kernels.triangular.destroy_sweep(device, window->sweep);
    device->kernels.triangular.destroy_schedule(device, window->schedule);
    shard_pattern_free(&window->triangle);
    free_coupling(device, &window->earlier);
    free_coupling(device, &window->ghosts);
    shard_buffer_free(&window->rows);
    free(window->runs);
}

shard_status shard_window_refresh(shard_device *device, shard_window *window) {
    if (window->earlier.analysis) SHARD_CHECK(device->kernels.spmv.refresh(device, window->earlier.analysis));
    if (window->ghosts.analysis) SHARD_CHECK(device->kernels.spmv.refresh(device, window->ghosts.analysis));
    return device->kernels.triangular.refresh(device, window->sweep);
}

/* Between the window's rows of a whole vector and the short vector. */
static shard_status move_rows(shard_device *device, const shard_window *window, bool gather, size_t bytes,
                              const void *from, void *to) {
    const shard_ints rows = {window->rows.data, false};
    if (!window->runs)
        return (gather ? device->kernels.array.gather : device->kernels.array.scatter)(device, window->count, bytes,
                                                                                       rows, from, to);
    for (int64_t run = 0, place = 0; run < window->run_count; run++) {
        const int64_t row = window->runs[2 * run], length = window->runs[2 * run + 1];
        SHARD_CHECK(shard_copy_async(device, SHARD_COPY_WITHIN, shard_address_of(to, gather ? place : row, bytes),
                                     shard_address_of(from, gather ? row : place, bytes), (size_t)length * bytes));
        place += length;
    }
    return SHARD_OK;
}

static shard_status subtract(shard_device *device, const shard_coupling *coupling, const void *solved,
                             const shard_window_args *args) {
    if (!coupling->analysis) return SHARD_OK;
    const shard_spmv_args product = {.alpha.value.re = -1, .x = solved, .y = args->products};
    SHARD_CHECK(device->kernels.spmv.multiply(device, coupling->analysis, &product));
    return device->kernels.array.scatter_add(device, coupling->pattern.view.rows, args->type,
                                             (shard_ints){coupling->targets.data, false}, args->products, args->work);
}

shard_status shard_window_solve(shard_device *device, shard_window *window, const shard_window_args *args) {
    const size_t bytes = shard_type_size(args->type);
    const shard_step scale = {.kind = SHARD_STEP_SCALE, .out = args->work, .x = args->work, .a = {1, args->alpha}};
    const shard_sweep_args sweep = {.alpha.value.re = 1, .systems = 1, .x = args->work, .y = args->work};
    SHARD_CHECK(move_rows(device, window, true, bytes, args->x, args->work));
    if (args->alpha)
        SHARD_CHECK(
            device->kernels.vector.pass(device, &(shard_vector_shape){args->type, window->count, NULL}, &scale, 1));
    SHARD_CHECK(subtract(device, &window->earlier, args->y, args));
    SHARD_CHECK(subtract(device, &window->ghosts, args->ghosts, args));
    SHARD_CHECK(device->kernels.triangular.solve(device, window->sweep, &sweep));
    return move_rows(device, window, false, bytes, args->work, args->y);
}
