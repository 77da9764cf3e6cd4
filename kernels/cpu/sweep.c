/* Triangular solves: from a repacked copy, straight from the matrix, or level by level. */
#include "elements.h"
#include "simd.h"

#include <float.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHAPE_CACHE_BITS = 10,
    SHORT_ROW_LENGTH = 4,
    LONG_ROW_LENGTH = 20, /* on average, from which a second loop in each row repays its mispredicted end */
    MIN_RUN_ROWS = 2,     /* on average, where rows often share a shape */
    CACHED_WORK = 1 << 17 /* rows plus entries of a triangle that stays in a core's own cache */
};

typedef struct {
    int64_t run, value;
} tile_start;

struct shard_sweep {
    const shard_cpu_schedule *schedule;
    shard_csr_view a;
    shard_sweep_options options;
    shard_buffer zero_pivots; /* int64_t for each value set */

    bool natural; /* it is solved from the matrix's arrays, in the order of its rows, by one thread */
    bool packed_pattern, packed_values;
    int64_t set_values;        /* in one value set */
    shard_buffer values;       /* set after set */
    shard_buffer shapes, runs; /* as in shard_packed_tile */
    shard_buffer tile_starts;  /* a tile_start for each, and one more */

    shard_quads quads;        /* if it has blocks, they take the place of the tiles */
    atomic_bool out_of_range; /* quads cannot hold the present values, so those are read where they lie */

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

static int64_t *zero_pivot_of(const sweep_system *system) {
    return (int64_t *)system->sweep->zero_pivots.data + system->set;
}

static void *packed_value(const sweep_system *system, int64_t place) {
    const shard_sweep *sweep = system->sweep;
    return (char *)sweep->values.data + (system->set * sweep->set_values + place) * shard_element_bytes(sweep->a.type);
}

static shard_packed_tile packed_tile(const sweep_system *system, int64_t number) {
    const shard_sweep *sweep = system->sweep;
    const shard_cpu_schedule *schedule = sweep->schedule;
    const shard_range places = shard_tile_places(schedule, number);
    const tile_start *start = (const tile_start *)sweep->tile_starts.data + number;
    shard_packed_tile tile = {.runs = (const shard_run *)sweep->runs.data + start->run,
                              .run_count = start[1].run - start->run,
                              .rows = (const int32_t *)schedule->order.data + places.begin,
                              .shapes = sweep->shapes.data,
                              .unit = sweep->options.diag == SHARD_UNIT};
    if (sweep->packed_values) {
        tile.values = packed_value(system, start->value);
        return tile;
    }
    const bool upper = schedule->direction < 0;
    const int64_t rows = sweep->a.rows, lead = shard_min(SHARD_UNEVEN_BLOCK_ROWS, rows - places.end);
    tile.values = (void *)system->a.values;
    tile.offsets = (const int32_t *)sweep->a.offsets.data + upper;
    tile.offset_excess = sweep->a.base + upper;
    tile.direction = schedule->direction;
    tile.upcoming_row = upper ? rows - 1 - (places.begin + lead) : places.begin + lead;
    tile.zero_pivot = zero_pivot_of(system);
    return tile;
}

#define TEMPLATE "sweep.inc"
#include "each_value_type.inc"

typedef void tile_kernel(const sweep_system *system, int64_t tile);
typedef void rows_kernel(const sweep_system *system, const int32_t *rows, shard_range places);
static tile_kernel *const pack_tile[] = BY_VALUE_TYPE(pack_tile);
static bool (*const pack_quads[])(const sweep_system *set, int64_t block) = BY_VALUE_TYPE(pack_quads);
static rows_kernel *const solve_direct[] = BY_VALUE_TYPE(solve_direct);
static void (*const solve_natural[])(const sweep_system *system) = BY_VALUE_TYPE(solve_natural);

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
    shard_sweep *sweep = argument;
    const int64_t blocks = sweep->quads.block_count, pieces = blocks > 0 ? blocks : sweep->schedule->tile_count;
    const shard_range share = shard_share(sweep->options.value_sets * pieces, part, parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        const sweep_system set = value_set(sweep, i / pieces);
        if (blocks == 0) pack_tile[sweep->a.type](&set, i % pieces);
        else if (!pack_quads[sweep->a.type](&set, i % pieces)) sweep->out_of_range = true;
    }
}

static shard_status refresh(shard_device *device, shard_sweep *sweep) {
    forget_zero_pivots(sweep);
    sweep->out_of_range = false;
    if (sweep->packed_values)
        shard_run_parts(pack_part, sweep,
                        shard_parts_for_entries(device, sweep->options.value_sets * sweep->set_values));
    return SHARD_OK;
}

/* The shapes so far, and a small cache that finds most of those that repeat. */
typedef struct {
    int32_t *words;
    uint32_t used, cache[1 << SHAPE_CACHE_BITS];
} shape_list;

/* Where a row's shape is in the list. It is written after the last, and stays only if it has no known twin. */
SHARD_INLINE uint32_t find_shape(const shard_csr_view *a, shard_triangle_row row, shape_list *list) {
    const int32_t length = (int32_t)row.length;
    int32_t *shape = list->words + list->used, same = 0;
    uint32_t hash = 0;
    for (int64_t k = 0; k < length; k++) {
        shape[k + 1] = (int32_t)(shard_column_of(a, shard_entry_at(row, k)) - row.row);
        hash = hash * 33 + (uint32_t)shape[k + 1];
    }
    shape[0] = length;
    uint32_t *twin = &list->cache[hash * 0x9e3779b1U >> (32 - SHAPE_CACHE_BITS)];
    while (*twin < list->used && same <= length && list->words[*twin + same] == shape[same]) same++;
    if (same <= length) {
        *twin = list->used;
        list->used += length + 1;
    }
    return *twin;
}

SHARD_INLINE void list_runs(const shard_csr_view *a, shard_sweep *sweep) {
    const shard_cpu_schedule *schedule = sweep->schedule;
    const shard_triangle triangle = shard_triangle_of(schedule);
    shard_run *runs = sweep->runs.data;
    tile_start *starts = sweep->tile_starts.data, next = {0};
    shape_list shapes = {.words = sweep->shapes.data};
    for (int64_t tile = 0; tile < schedule->tile_count; tile++) {
        const shard_range places = shard_tile_places(schedule, tile);
        starts[tile] = next;
        for (int64_t place = places.begin; place < places.end; place++) {
            const uint32_t shape = find_shape(a, shard_take_row(a, triangle, place, 0), &shapes);
            if (place > places.begin && runs[next.run - 1].shape == shape) runs[next.run - 1].rows++;
            else runs[next.run++] = (shard_run){shape, 1};
            next.value += shapes.words[shape] + (sweep->options.diag == SHARD_NON_UNIT);
        }
    }
    starts[schedule->tile_count] = next;
    sweep->set_values = next.value;
}

static bool rows_differ_in_shape(const shard_sweep *sweep) {
    return MIN_RUN_ROWS * ((const tile_start *)sweep->tile_starts.data)[sweep->schedule->tile_count].run >=
           sweep->a.rows;
}

static shard_status change_to_quads(shard_device *device, shard_sweep *sweep) {
    shard_buffer_free(&sweep->shapes);
    shard_buffer_free(&sweep->runs);
    shard_buffer_free(&sweep->tile_starts);
    sweep->packed_pattern = false;
    SHARD_CHECK(shard_quads_create(device, sweep->schedule, &sweep->quads));
    sweep->set_values = SHARD_QUAD * sweep->quads.count + (sweep->options.diag == SHARD_UNIT ? 0 : sweep->a.rows);
    return SHARD_OK;
}

/* Runs and shapes get room for the worst case, of which a regular matrix touches little. */
static shard_status pack_pattern(shard_device *device, shard_sweep *sweep) {
    const shard_cpu_schedule *schedule = sweep->schedule;
    sweep->packed_pattern = true;
    sweep->packed_values = sweep->options.may_repack;
    SHARD_CHECK(shard_buffer_alloc(device, sweep->a.rows, sizeof(shard_run), &sweep->runs));
    SHARD_CHECK(shard_buffer_alloc(device, sweep->a.rows + schedule->entries, sizeof(int32_t), &sweep->shapes));
    SHARD_CHECK(shard_buffer_alloc(device, schedule->tile_count + 1, sizeof(tile_start), &sweep->tile_starts));
    SHARD_SPECIALISE(list_runs, &schedule->pattern, sweep);
    if (!sweep->packed_values) return SHARD_OK;
    if (schedule->graph.parts <= 1 && rows_differ_in_shape(sweep)) SHARD_CHECK(change_to_quads(device, sweep));
    const size_t set_bytes = (size_t)shard_max(1, sweep->set_values) * shard_type_size(sweep->a.type);
    return shard_buffer_alloc(device, sweep->options.value_sets, set_bytes, &sweep->values);
}

static bool has_simple_values(const shard_sweep *sweep) {
    const bool has_pivots = sweep->options.diag == SHARD_UNIT || sweep->schedule->common.first_missing_diagonal < 0;
    return sweep->a.entries > 0 && !sweep->a.offsets.wide && shard_has_values_in_order(&sweep->a) && has_pivots;
}

/* The values of a borrowed matrix stay where they are, and must then be easy to find. */
static bool suits_packing(const shard_sweep *sweep) {
    if (sweep->a.rows + sweep->schedule->entries > UINT32_MAX) return false;
    return sweep->options.may_repack || has_simple_values(sweep);
}

static bool most_rows_need_the_one_before(const shard_cpu_schedule *schedule) {
    const int32_t *levels = schedule->levels.data;
    int64_t count = 0;
    for (int64_t row = 1; row < schedule->pattern.rows; row++)
        count += levels[row] - levels[row - 1] == schedule->direction;
    return 2 * count > schedule->pattern.rows;
}

/* The schedule's order costs instructions. It repays them where rows share shapes or are short, and either come from
 * memory or would wait for each other; and wherever it streams packed values from memory, or feeds threads. */
static bool suits_natural_order(const shard_sweep *sweep) {
    const shard_cpu_schedule *schedule = sweep->schedule;
    if (!sweep->packed_pattern || !has_simple_values(sweep) || sweep->a.columns.wide) return false;
    const int64_t rows = sweep->a.rows;
    const bool irregular = rows_differ_in_shape(sweep) && schedule->entries > SHORT_ROW_LENGTH * rows;
    if (rows + schedule->entries <= CACHED_WORK) return irregular || !most_rows_need_the_one_before(schedule);
    return irregular && !sweep->packed_values && schedule->graph.parts <= 1;
}

static shard_status order_by_level(shard_device *device, shard_sweep *sweep) {
    const shard_schedule *schedule = &sweep->schedule->common;
    SHARD_CHECK(shard_order_alloc(device, sweep->a.rows, &sweep->level_order));
    SHARD_CHECK(shard_buffer_alloc(device, schedule->level_count + 2, sizeof(int32_t), &sweep->level_starts));
    shard_counting_sort(sweep->a.rows, NULL, schedule->levels, schedule->level_count, sweep->level_starts.data,
                        sweep->level_order.data);
    return SHARD_OK;
}

static void destroy_sweep(shard_device *device, shard_sweep *sweep) {
    (void)device;
    if (!sweep) return;
    shard_buffer_free(&sweep->zero_pivots);
    shard_buffer_free(&sweep->values);
    shard_buffer_free(&sweep->tile_starts);
    shard_buffer_free(&sweep->shapes);
    shard_buffer_free(&sweep->runs);
    shard_quads_free(&sweep->quads);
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
    else if (suits_packing(sweep)) SHARD_TRY(pack_pattern(device, sweep));
    sweep->natural = suits_natural_order(sweep);
    SHARD_TRY(refresh(device, sweep));
    *out = sweep;
    sweep = NULL;
done:
    destroy_sweep(device, sweep);
    return status;
}

typedef struct {
    const shard_sweep *sweep;
    const shard_simd_loops *loops;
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
        if (sweep->packed_pattern)
            job->loops->sweep_tile((shard_packed_tile[]){packed_tile(&system, tile)}, system.alpha, system.x, system.y);
        else
            solve_direct[sweep->a.type](&system, sweep->schedule->order.data, shard_tile_places(sweep->schedule, tile));
    }
}

static void solve_tile(void *argument, int part, int64_t tile) {
    (void)part;
    const solve_job *job = argument;
    solve_tile_of(job, (shard_range){0, job->args->systems}, tile);
}

static void solve_systems_part(void *argument, int part, int parts) {
    const solve_job *job = argument;
    for (int64_t tile = 0; tile < job->sweep->schedule->tile_count; tile++)
        solve_tile_of(job, shard_share(job->args->systems, part, parts), tile);
}

static void solve_quads_part(void *argument, int part, int parts) {
    const solve_job *job = argument;
    const shard_sweep *sweep = job->sweep;
    const shard_range systems = shard_share(job->args->systems, part, parts);
    for (int64_t block = 0; block < sweep->quads.block_count; block++)
        for (int64_t number = systems.begin; number < systems.end; number++) {
            const sweep_system system = system_of(job, number);
            job->loops->sweep_quads(&sweep->quads, block, packed_value(&system, 0), sweep->options.diag == SHARD_UNIT,
                                    system.alpha, system.x, system.y);
        }
}

static void solve_natural_part(void *argument, int part, int parts) {
    const solve_job *job = argument;
    const shard_range systems = shard_share(job->args->systems, part, parts);
    for (int64_t number = systems.begin; number < systems.end; number++)
        solve_natural[job->sweep->a.type]((sweep_system[]){system_of(job, number)});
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
    if (!sweep->packed_values) forget_zero_pivots(sweep);
    solve_job job = {.sweep = sweep,
                     .loops = shard_loops_for(device, sweep->a.type),
                     .args = args,
                     .alpha = shard_read_coefficient(&args->alpha)};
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
    if (sweep->natural) shard_run_parts(solve_natural_part, &job, parts);
    else if (sweep->quads.block_count > 0 && !sweep->out_of_range) shard_run_parts(solve_quads_part, &job, parts);
    else if (parts >= schedule->graph.parts) shard_run_parts(solve_systems_part, &job, parts);
    else shard_run_tiles(schedule, schedule->graph.parts, solve_tile, &job);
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
