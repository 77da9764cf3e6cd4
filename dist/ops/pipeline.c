/* Its messages always go through MPI. They leave in no one order on all ranks, and a queued send waits for its receive.
 */
#include "pipeline.h"

#include "dist/transport/port.h"
#include "window.h"

#include <stdlib.h>

struct shard_pipeline {
    const shard_dist_matrix *a;
    shard_device *device;
    int window_count;
    shard_window *windows; /* some may have no rows */
    shard_port in, out;
    int *out_windows;
    shard_index exports;
    shard_buffer work, products, alpha;
    uint64_t version; /* of the values in the windows */
};

void shard_pipeline_destroy(shard_pipeline *pipeline) {
    if (!pipeline) return;
    for (int i = 0; i < pipeline->window_count; i++) shard_window_free(pipeline->device, &pipeline->windows[i]);
    free(pipeline->windows);
    shard_port_close(&pipeline->in);
    shard_port_close(&pipeline->out);
    free(pipeline->out_windows);
    shard_index_free(&pipeline->exports);
    shard_buffer_free(&pipeline->work);
    shard_buffer_free(&pipeline->products);
    shard_buffer_free(&pipeline->alpha);
    free(pipeline);
}

static shard_status make_windows(shard_pipeline *pipeline, shard_window_source source) {
    const shard_dist_schedule *schedule = source.schedule;
    const size_t bytes = shard_type_size(source.a->type);
    int32_t *places = NULL, *rows = NULL, starts[SHARD_MAX_WINDOWS + 2] = {0}, longest = 0;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(places, schedule->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(rows, schedule->rows));
    SHARD_TRY(SHARD_HOST_ALLOC(pipeline->windows, schedule->windows + 1));
    pipeline->window_count = schedule->windows + 1;
    for (int64_t row = 0; row < schedule->rows; row++) places[row] = starts[schedule->window_of[row] + 1]++;
    for (int i = 0; i < pipeline->window_count; i++) {
        if (starts[i + 1] > longest) longest = starts[i + 1];
        starts[i + 1] += starts[i];
    }
    for (int64_t row = 0; row < schedule->rows; row++)
        rows[starts[schedule->window_of[row]] + places[row]] = (int32_t)row;
    source.places = places;
    for (int i = 0; i < pipeline->window_count; i++)
        if (starts[i + 1] > starts[i])
            SHARD_TRY(shard_window_create(&source, starts[i + 1] - starts[i], rows + starts[i], &pipeline->windows[i]));
    SHARD_TRY(shard_buffer_alloc(pipeline->device, longest, bytes, &pipeline->work));
    SHARD_TRY(shard_buffer_alloc(pipeline->device, longest, bytes, &pipeline->products));
done:
    free(places);
    free(rows);
    return status;
}

static shard_status open_ports(shard_pipeline *pipeline, shard_dist_schedule *schedule, int tag) {
    const shard_dist_matrix *a = pipeline->a;
    SHARD_CHECK(
        shard_index_upload(pipeline->device, schedule->out.items, schedule->exports, NULL, 0, &pipeline->exports));
    SHARD_CHECK(shard_port_open(a->comm, &schedule->in, shard_type_size(a->type), &pipeline->in));
    SHARD_CHECK(shard_port_open(a->comm, &schedule->out, shard_type_size(a->type), &pipeline->out));
    pipeline->in.tag = pipeline->out.tag = tag;
    pipeline->out_windows = schedule->out_windows;
    schedule->out_windows = NULL;
    return SHARD_OK;
}

shard_status shard_pipeline_create(const shard_dist_matrix *a, shard_fill fill, shard_diag diag, bool conjugate,
                                   int windows, shard_pipeline **out) {
    shard_dist_schedule schedule = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(shard_dist_schedule_create(a, fill, windows, &schedule));
    const int tag = shard_comm_tag(a->comm);
    if (schedule.in.count == 0 && schedule.out.count == 0) goto done;
    SHARD_TRY(SHARD_HOST_ALLOC(*out, 1));
    **out = (shard_pipeline){.a = a, .device = a->comm->device, .version = a->version};
    SHARD_TRY(shard_buffer_alloc(a->comm->device, 1, sizeof(shard_scalar), &(*out)->alpha));
    SHARD_TRY(
        make_windows(*out, (shard_window_source){.a = a, .schedule = &schedule, .diag = diag, .conjugate = conjugate}));
    SHARD_TRY(open_ports(*out, &schedule, tag));
done:
    shard_dist_schedule_free(&schedule);
    return status;
}

static shard_status refresh(shard_pipeline *pipeline) {
    if (pipeline->version == pipeline->a->version) return SHARD_OK;
    for (int i = 0; i < pipeline->window_count; i++)
        if (pipeline->windows[i].count > 0) SHARD_CHECK(shard_window_refresh(pipeline->device, &pipeline->windows[i]));
    pipeline->version = pipeline->a->version;
    return SHARD_OK;
}

/* Waiting for a scalar costs little here, since every message waits for the stream too. */
static shard_status take_alpha(shard_pipeline *pipeline, shard_coefficient alpha, const shard_scalar **weight) {
    SHARD_CHECK(shard_host_coefficient(pipeline->device, &alpha));
    if (alpha.value.re == 1 && alpha.value.im == 0) return SHARD_OK;
    *weight = pipeline->alpha.data;
    return shard_copy_in(pipeline->device, pipeline->alpha.data, SHARD_MEMORY_HOST, &alpha.value, sizeof alpha.value);
}

static shard_status send_exports(shard_pipeline *pipeline, shard_status status, int first, int end, const void *y) {
    shard_port *out = &pipeline->out;
    const size_t bytes = shard_type_size(pipeline->a->type);
    if (first == end) return status;
    const int64_t start = out->messages.starts[first], count = out->messages.starts[end] - start;
    if (status == SHARD_OK)
        status = shard_pick(pipeline->device, count, bytes, shard_ints_from(pipeline->exports.ints, start), y,
                            shard_address_of(out->data.data, start, bytes));
    if (status == SHARD_OK) status = shard_port_written(out, first, end, bytes);
    status = shard_port_send(out, status, first, end, bytes);
    return shard_first_failure(status, shard_port_push(out));
}

static shard_status solve_one(shard_pipeline *pipeline, shard_status status, const shard_window_args *args) {
    shard_port *in = &pipeline->in, *out = &pipeline->out;
    status = shard_first_failure(status, shard_port_vacate(in));
    status = shard_first_failure(status, shard_port_listen(in, shard_type_size(args->type)));
    for (int i = 0, collected = 0, sent = 0; i < pipeline->window_count; i++) {
        shard_window *window = &pipeline->windows[i];
        if (window->awaited > collected) {
            status = shard_first_failure(status, shard_port_collect(in, collected, window->awaited));
            collected = window->awaited;
        }
        if (status == SHARD_OK && window->count > 0) status = shard_window_solve(pipeline->device, window, args);
        const int first = sent;
        while (sent < out->messages.count && pipeline->out_windows[sent] == i) sent++;
        status = send_exports(pipeline, status, first, sent, args->y);
    }
    return shard_first_failure(status, shard_port_drain(out));
}

shard_status shard_pipeline_solve(shard_pipeline *pipeline, shard_status status, const shard_sweep_args *args) {
    const size_t bytes = shard_type_size(pipeline->a->type);
    shard_window_args system = {.type = pipeline->a->type,
                                .ghosts = pipeline->in.data.data,
                                .work = pipeline->work.data,
                                .products = pipeline->products.data};
    if (status == SHARD_OK) status = refresh(pipeline);
    if (status == SHARD_OK) status = take_alpha(pipeline, args->alpha, &system.alpha);
    for (int64_t k = 0; k < args->systems; k++) {
        system.x = shard_address_of(args->x, k * args->x_stride, bytes);
        system.y = shard_address_of(args->y, k * args->y_stride, bytes);
        status = solve_one(pipeline, status, &system);
    }
    return status;
}

shard_status shard_pipeline_singular_row(const shard_pipeline *pipeline, bool zeros, int64_t *row) {
    shard_device *device = pipeline->device;
    *row = -1;
    for (int i = 0; i < pipeline->window_count; i++) {
        const shard_window *window = &pipeline->windows[i];
        if (window->count == 0) continue;
        int64_t place = window->schedule->first_missing_diagonal;
        if (zeros) SHARD_CHECK(device->kernels.triangular.zero_pivots(device, window->sweep, &place));
        if (place < 0) continue;
        int32_t found = 0;
        SHARD_CHECK(shard_copy_out(device, SHARD_MEMORY_HOST, &found, (const int32_t *)window->rows.data + place,
                                   sizeof found));
        if (*row < 0 || found < *row) *row = found;
    }
    return SHARD_OK;
}
