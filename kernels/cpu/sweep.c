/* Triangular solves.
 *
 * A sweep that may repack keeps the values in the schedule's order, each row's followed by the reciprocal of its pivot.
 * It keeps columns as distances from the row, so that rows of the same shape share one list of them. */
#include "elements.h"
#include "schedule.h"

#include <stdlib.h>
#include <string.h>

enum { SHAPE_CACHE_BITS = 10 };

struct shard_sweep {
    const shard_cpu_schedule *schedule;
    shard_csr_view a;
    shard_sweep_options options;
    shard_buffer zero_pivots; /* int64_t for each value set */

    bool packed;
    int64_t set_values;       /* in one value set */
    shard_buffer values;      /* set after set */
    shard_buffer tile_values; /* int64_t: where each tile's values start in a set */
    shard_buffer shapes;      /* int32_t: a row's length, and then its distances */
    shard_buffer row_shapes;  /* uint32_t: where each row's shape starts, in the schedule's order */

    shard_buffer level_order, level_starts; /* int32_t; only for the classic algorithm */
};

/* One system, or one value set. */
typedef struct {
    const shard_sweep *sweep;
    shard_csr_view a;
    int64_t set;
    shard_scalar alpha;
    const void *x;
    void *y;
} sweep_system;

#define TEMPLATE "sweep.inc"
#include "each_value_type.inc"

typedef void tile_kernel(const sweep_system *system, int64_t tile);
typedef void rows_kernel(const sweep_system *system, const int32_t *rows, shard_range places);
static tile_kernel *const pack_tile[] = BY_VALUE_TYPE(pack_tile);
static tile_kernel *const solve_packed[] = BY_VALUE_TYPE(solve_packed);
static rows_kernel *const solve_direct[] = BY_VALUE_TYPE(solve_direct);

static sweep_system value_set(const shard_sweep *sweep, int64_t set) {
    sweep_system system = {.sweep = sweep, .a = sweep->a, .set = set};
    const int64_t bytes = (int64_t)shard_type_size(sweep->a.type);
    if (sweep->a.entries > 0)
        system.a.values = (const char *)sweep->a.values + set * sweep->options.value_stride * bytes;
    return system;
}

static void forget_zero_pivots(const shard_sweep *sweep) {
    for (int64_t set = 0; set < sweep->options.value_sets; set++) ((int64_t *)sweep->zero_pivots.data)[set] = -1;
}

static void pack_part(void *argument, int part, int parts) {
    const shard_sweep *sweep = argument;
    const int64_t tiles = sweep->schedule->tile_count;
    const shard_range share = shard_share(sweep->options.value_sets * tiles, part, parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        const sweep_system set = value_set(sweep, i / tiles);
        pack_tile[sweep->a.type](&set, i % tiles);
    }
}

static shard_status refresh(shard_device *device, shard_sweep *sweep) {
    forget_zero_pivots(sweep);
    if (sweep->packed)
        shard_run_parts(pack_part, sweep,
                        shard_parts_for_entries(device, sweep->options.value_sets * sweep->set_values));
    return SHARD_OK;
}

/* Writes each row's shape after the last, and takes it back if a small cache knows its twin. Returns the words used. */
SHARD_INLINE int64_t list_shapes(const shard_csr_view *a, shard_sweep *sweep, int32_t *shapes) {
    const shard_cpu_schedule *schedule = sweep->schedule;
    const int32_t *order = schedule->order.data;
    uint32_t cache[1 << SHAPE_CACHE_BITS] = {0}, *row_shapes = sweep->row_shapes.data, used = 0;
    int64_t values = 0;
    for (int64_t tile = 0; tile < schedule->tile_count; tile++) {
        const shard_range places = shard_tile_places(schedule, tile);
        ((int64_t *)sweep->tile_values.data)[tile] = values;
        for (int64_t place = places.begin; place < places.end; place++) {
            int32_t *shape = shapes + used, length = 0;
            uint32_t hash = 0;
            shard_walk walk = shard_start_walk(a, schedule->direction, order[place]);
            for (; shard_before_diagonal(a, &walk); walk.entry += walk.direction) {
                shape[++length] = (int32_t)(shard_column_of(a, walk.entry) - walk.row);
                hash = hash * 33 + (uint32_t)shape[length];
            }
            shape[0] = length;
            uint32_t *twin = &cache[hash * 0x9e3779b1U >> (32 - SHAPE_CACHE_BITS)];
            int32_t same = 0;
            while (*twin < used && same <= length && shapes[*twin + same] == shape[same]) same++;
            if (same <= length) {
                *twin = used;
                used += length + 1;
            }
            row_shapes[place] = *twin;
            values += length + (sweep->options.diag == SHARD_NON_UNIT);
        }
    }
    sweep->set_values = values;
    return used;
}

static shard_status pack_pattern(shard_device *device, shard_sweep *sweep) {
    const shard_cpu_schedule *schedule = sweep->schedule;
    shard_status status = SHARD_OK;
    shard_buffer shapes = {0}; /* room for the worst case, of which a regular matrix touches little */
    sweep->packed = true;
    SHARD_TRY(shard_buffer_alloc(device, sweep->a.rows, sizeof(uint32_t), &sweep->row_shapes));
    SHARD_TRY(shard_buffer_alloc(device, schedule->tile_count, sizeof(int64_t), &sweep->tile_values));
    SHARD_TRY(shard_buffer_alloc(device, sweep->a.rows + schedule->entries, sizeof(int32_t), &shapes));
    const int64_t words = SHARD_SPECIALISE(list_shapes, &schedule->pattern, sweep, shapes.data);
    SHARD_TRY(shard_buffer_clone(device, SHARD_MEMORY_BACKEND, shapes.data, words, sizeof(int32_t), &sweep->shapes));
    shard_buffer_free(&shapes);
    const size_t set_bytes = (size_t)shard_max(1, sweep->set_values) * shard_type_size(sweep->a.type);
    SHARD_TRY(shard_buffer_alloc(device, sweep->options.value_sets, set_bytes, &sweep->values));
done:
    shard_buffer_free(&shapes);
    return status;
}

static shard_status order_by_level(shard_device *device, shard_sweep *sweep) {
    const shard_schedule *schedule = &sweep->schedule->common;
    const shard_level_sort sort = {
        .levels = schedule->levels, .count = sweep->a.rows, .direction = 1, .keys = schedule->level_count};
    SHARD_CHECK(shard_buffer_alloc(device, sort.count, sizeof(int32_t), &sweep->level_order));
    SHARD_CHECK(shard_buffer_alloc(device, sort.keys + 2, sizeof(int32_t), &sweep->level_starts));
    shard_sort_by_level(&sort, sweep->level_starts.data, sweep->level_order.data);
    return SHARD_OK;
}

static void destroy_sweep(shard_device *device, shard_sweep *sweep) {
    (void)device;
    if (!sweep) return;
    shard_buffer_free(&sweep->zero_pivots);
    shard_buffer_free(&sweep->values);
    shard_buffer_free(&sweep->tile_values);
    shard_buffer_free(&sweep->shapes);
    shard_buffer_free(&sweep->row_shapes);
    shard_buffer_free(&sweep->level_order);
    shard_buffer_free(&sweep->level_starts);
    free(sweep);
}

static shard_status prepare(shard_device *device, const shard_schedule *schedule, const shard_csr_view *a,
                            const shard_sweep_options *options, shard_sweep **out) {
    shard_status status = SHARD_OK;
    shard_sweep *sweep = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(sweep, 1));
    sweep->schedule = (const shard_cpu_schedule *)schedule;
    sweep->a = *a;
    sweep->options = *options;
    SHARD_TRY(shard_buffer_alloc(device, options->value_sets, sizeof(int64_t), &sweep->zero_pivots));
    if (options->by_level) SHARD_TRY(order_by_level(device, sweep));
    else if (options->may_repack && a->rows + sweep->schedule->entries <= UINT32_MAX)
        SHARD_TRY(pack_pattern(device, sweep));
    SHARD_TRY(refresh(device, sweep));
    *out = sweep;
    sweep = NULL;
done:
    destroy_sweep(device, sweep);
    return status;
}

typedef struct {
    const shard_sweep *sweep;
    const shard_sweep_args *args;
    shard_scalar alpha;
    shard_range level; /* the classic algorithm's present one */
} solve_job;

static sweep_system system_of(const solve_job *job, int64_t number) {
    const int64_t bytes = (int64_t)shard_type_size(job->sweep->a.type);
    sweep_system system = value_set(job->sweep, job->sweep->options.value_sets > 1 ? number : 0);
    system.alpha = job->alpha;
    system.x = (const char *)job->args->x + number * job->args->x_stride * bytes;
    system.y = (char *)job->args->y + number * job->args->y_stride * bytes;
    return system;
}

/* Systems that share their values find the tile's in cache. */
static void solve_tile_of(const solve_job *job, shard_range systems, int64_t tile) {
    const shard_sweep *sweep = job->sweep;
    for (int64_t number = systems.begin; number < systems.end; number++) {
        const sweep_system system = system_of(job, number);
        if (sweep->packed) solve_packed[sweep->a.type](&system, tile);
        else
            solve_direct[sweep->a.type](&system, sweep->schedule->order.data, shard_tile_places(sweep->schedule, tile));
    }
}

static void solve_tile(void *argument, int64_t tile) {
    const solve_job *job = argument;
    solve_tile_of(job, (shard_range){0, job->args->systems}, tile);
}

static void solve_systems_part(void *argument, int part, int parts) {
    const solve_job *job = argument;
    for (int64_t tile = 0; tile < job->sweep->schedule->tile_count; tile++)
        solve_tile_of(job, shard_share(job->args->systems, part, parts), tile);
}

static void solve_level_part(void *argument, int part, int parts) {
    const solve_job *job = argument;
    const int32_t *rows = (const int32_t *)job->sweep->level_order.data + job->level.begin;
    for (int64_t number = 0; number < job->args->systems; number++) {
        const sweep_system system = system_of(job, number);
        solve_direct[system.a.type](&system, rows, shard_share(job->level.end - job->level.begin, part, parts));
    }
}

static shard_status solve(shard_device *device, shard_sweep *sweep, const shard_sweep_args *args) {
    const shard_cpu_schedule *schedule = sweep->schedule;
    if (sweep->a.rows == 0 || args->systems == 0) return SHARD_OK;
    if (!sweep->packed) forget_zero_pivots(sweep);
    solve_job job = {.sweep = sweep, .args = args, .alpha = shard_read_coefficient(&args->alpha)};
    const int64_t row_work = args->systems * (1 + schedule->entries / sweep->a.rows);
    if (sweep->options.by_level) {
        const int32_t *starts = sweep->level_starts.data;
        for (int64_t level = 0; level < schedule->common.level_count; level++) {
            job.level = (shard_range){starts[level], starts[level + 1]};
            const int parts = shard_parts_for_entries(device, (job.level.end - job.level.begin) * row_work);
            shard_run_parts(solve_level_part, &job, parts);
        }
        return SHARD_OK;
    }
    /* Threads that take whole systems never wait for each other. */
    const int parts = (int)shard_min(args->systems, shard_parts_for_entries(device, sweep->a.rows * row_work));
    if (parts >= schedule->graph.parts) shard_run_parts(solve_systems_part, &job, parts);
    else shard_run_tiles(schedule, solve_tile, &job);
    return SHARD_OK;
}

static shard_status zero_pivots(shard_device *device, shard_sweep *sweep, int64_t *rows) {
    return shard_copy_out(device, SHARD_MEMORY_HOST, rows, sweep->zero_pivots.data, sweep->zero_pivots.bytes);
}

void shard_cpu_add_triangular(shard_kernels *kernels) {
    kernels->triangular = (shard_triangular_kernels){.analyse = shard_cpu_analyse,
                                                     .destroy_schedule = shard_cpu_destroy_schedule,
                                                     .prepare = prepare,
                                                     .refresh = refresh,
                                                     .solve = solve,
                                                     .zero_pivots = zero_pivots,
                                                     .destroy_sweep = destroy_sweep,
                                                     .factor = shard_cpu_factor};
}
