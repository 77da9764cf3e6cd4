#include "schedule.h"

#include <stdlib.h>

/* The route takes the needed ghosts to their owners, where the rows that are asked for are the exports. */
typedef struct {
    const shard_dist_matrix *a;
    shard_dist_schedule *schedule;
    shard_route route;
    int64_t *ghost_marks, *export_marks; /* first their levels, and then their windows */
} planner;

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* The row that is solved at `step`, if they are solved one by one. */
static int64_t row_at(const shard_dist_schedule *schedule, int64_t step) {
    return schedule->lower ? step : schedule->rows - 1 - step;
}

/* A window costs a few calls, and the pipeline takes one window a rank to fill. This balances the two. */
static int choose_windows(const shard_dist_matrix *a) {
    const double rows_per_call = a->comm->device->backend == SHARD_BACKEND_GPU ? 512 * 512 : 64 * 64;
    const double ranks = a->comm->size, rows = (double)a->rows->global / ranks;
    return (int)fmin(fmax(sqrt(rows * (ranks - 1) / rows_per_call), 1), 256);
}

/* On a CPU, a short run of rows that each need the one before shares a level, which keeps it in one window. */
static void find_levels(const planner *plan, int64_t *levels) {
    const shard_dist_schedule *schedule = plan->schedule;
    const shard_csr_view interior = schedule->blocks.interior.view;
    const int64_t longest_run = plan->a->comm->device->backend == SHARD_BACKEND_CPU ? 128 : 1;
    for (int64_t step = 0, cursor = 0, run = 0; step < schedule->rows; step++) {
        const int64_t row = row_at(schedule, step);
        const shard_needs needs = shard_needs_of(schedule, row, &cursor);
        const bool follows =
            run + 1 < longest_run && needs.begin < needs.end &&
            llabs(shard_column_of(&interior, schedule->lower ? needs.end - 1 : needs.begin) - row) == 1;
        run = follows ? run + 1 : 0;
        int64_t level = 0;
        for (int64_t k = needs.ghost_begin; k < needs.ghost_end; k++)
            level = larger(level, plan->ghost_marks[shard_needed_ghost(schedule, k)] + 1);
        for (int64_t k = needs.begin; k < needs.end; k++) {
            const int64_t other = shard_column_of(&interior, k);
            level = larger(level, levels[other] + (llabs(other - row) > run));
        }
        levels[row] = level;
    }
}

static shard_status pass_levels(const shard_comm *comm, const shard_peers *peers, int64_t *levels, bool send,
                                MPI_Request *requests) {
    for (int i = 0; i < peers->count; i++) {
        int64_t *part = levels + peers->starts[i];
        const int count = (int)(peers->starts[i + 1] - peers->starts[i]), rank = peers->ranks[i];
        SHARD_CHECK(
            shard_mpi(send ? MPI_Isend(part, count, MPI_INT64_T, rank, SHARD_TAG_ITEMS, comm->mpi, &requests[i])
                           : MPI_Irecv(part, count, MPI_INT64_T, rank, SHARD_TAG_ITEMS, comm->mpi, &requests[i])));
    }
    return shard_wait_all(peers->count, requests, MPI_STATUSES_IGNORE);
}

/* Collective. Ranks need only those on one side of them, so each can wait for its ghosts' levels in turn. */
static shard_status find_export_levels(planner *plan) {
    shard_comm *comm = plan->a->comm;
    const shard_peers *sources = &plan->route.to, *users = &plan->route.from;
    int64_t *levels = NULL;
    MPI_Request *requests = NULL;
    shard_status status = SHARD_HOST_ALLOC(levels, users->items > 0 ? plan->schedule->rows : 0);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(requests, sources->count + users->count);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(plan->ghost_marks, sources->items);
    if (status == SHARD_OK) status = SHARD_HOST_ALLOC(plan->export_marks, users->items);
    SHARD_TRY(shard_agree(comm, status));
    SHARD_TRY(pass_levels(comm, sources, plan->ghost_marks, false, requests));
    if (users->items > 0) find_levels(plan, levels);
    for (int64_t i = 0; i < users->items; i++) plan->export_marks[i] = levels[plan->route.asked[i]];
    SHARD_TRY(pass_levels(comm, users, plan->export_marks, true, requests));
done:
    free(levels);
    free((void *)requests);
    return status;
}

/* Cuts the exports into windows, by level and then in the order of solving. */
static shard_status place_exports(const planner *plan) {
    shard_dist_schedule *schedule = plan->schedule;
    const int64_t count = plan->route.from.items;
    int64_t *keys = NULL, *by_step = NULL, *by_level = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(SHARD_HOST_ALLOC(keys, count));
    for (int64_t i = 0; i < count; i++) keys[i] = row_at(schedule, plan->route.asked[i]);
    SHARD_TRY(shard_host_sort(plan->a->comm->device, count, schedule->rows, keys, &by_step));
    for (int64_t i = 0; i < count; i++) keys[i] = plan->export_marks[by_step[i]];
    SHARD_TRY(shard_host_sort(plan->a->comm->device, count, plan->a->rows->global, keys, &by_level));
    for (int64_t row = 0; row < schedule->rows; row++) schedule->window_of[row] = (int16_t)schedule->windows;
    for (int64_t i = count - 1; i >= 0; i--)
        schedule->window_of[plan->route.asked[by_step[by_level[i]]]] = (int16_t)(i * schedule->windows / count);
done:
    free(keys);
    free(by_step);
    free(by_level);
    return status;
}

static void place_before_use(shard_dist_schedule *schedule) {
    const shard_csr_view interior = schedule->blocks.interior.view;
    int16_t *window_of = schedule->window_of;
    for (int64_t step = schedule->rows - 1, cursor = 0; step >= 0; step--) {
        const int64_t row = row_at(schedule, step);
        const shard_needs needs = shard_needs_of(schedule, row, &cursor);
        for (int64_t k = needs.begin; k < needs.end; k++) {
            int16_t *window = &window_of[shard_column_of(&interior, k)];
            if (*window > window_of[row]) *window = window_of[row];
        }
    }
}

static void place_on_arrival(shard_dist_schedule *schedule, const int64_t *ghost_windows) {
    const shard_csr_view interior = schedule->blocks.interior.view;
    for (int64_t step = 0, cursor = 0; step < schedule->rows; step++) {
        const int64_t row = row_at(schedule, step);
        const shard_needs needs = shard_needs_of(schedule, row, &cursor);
        int64_t window = 0;
        for (int64_t k = needs.ghost_begin; k < needs.ghost_end; k++)
            window = larger(window, ghost_windows[shard_needed_ghost(schedule, k)]);
        for (int64_t k = needs.begin; k < needs.end; k++)
            window = larger(window, schedule->window_of[shard_column_of(&interior, k)]);
        schedule->window_of[row] = (int16_t)window;
    }
}

static shard_status place_senders_rows(planner *plan) {
    shard_dist_schedule *schedule = plan->schedule;
    SHARD_CHECK(SHARD_HOST_ALLOC(schedule->window_of, schedule->rows));
    if (plan->route.from.items == 0) return SHARD_OK;
    SHARD_CHECK(place_exports(plan));
    place_before_use(schedule);
    for (int64_t i = 0; i < plan->route.from.items; i++)
        plan->export_marks[i] = schedule->window_of[plan->route.asked[i]];
    return SHARD_OK;
}

/* One message for each window and peer. order[i] is the i-th item in them. Both ends come to the same messages. */
static shard_status group_messages(const planner *plan, const shard_peers *peers, const int64_t *windows,
                                   shard_peers *messages, int64_t **order) {
    const int64_t most = (int64_t)peers->count * plan->schedule->windows;
    SHARD_CHECK(shard_host_sort(plan->a->comm->device, peers->items, plan->schedule->windows, windows, order));
    SHARD_CHECK(shard_peers_alloc((int)(most < peers->items ? most : peers->items), messages));
    for (int64_t first = 0, end = 0; first < peers->items; first = end) {
        const int64_t item = (*order)[first];
        const int peer = shard_peer_of(peers, item);
        while (end < peers->items && windows[(*order)[end]] == windows[item] && (*order)[end] < peers->starts[peer + 1])
            end++;
        shard_peers_add(messages, peers->ranks[peer], end - first);
    }
    return SHARD_OK;
}

static shard_status list_messages(const planner *plan) {
    shard_dist_schedule *schedule = plan->schedule;
    int64_t *arrivals = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(group_messages(plan, &plan->route.to, plan->ghost_marks, &schedule->in, &arrivals));
    SHARD_TRY(SHARD_HOST_ALLOC(schedule->slots, schedule->in.items));
    for (int64_t i = 0; i < schedule->in.items; i++) schedule->slots[arrivals[i]] = i;
    SHARD_TRY(group_messages(plan, &plan->route.from, plan->export_marks, &schedule->out, &schedule->exports));
    SHARD_TRY(SHARD_HOST_ALLOC(schedule->out_windows, schedule->out.count));
    for (int i = 0; i < schedule->out.count; i++)
        schedule->out_windows[i] = (int)plan->export_marks[schedule->exports[schedule->out.starts[i]]];
    for (int64_t i = 0; i < schedule->out.items; i++) schedule->exports[i] = plan->route.asked[schedule->exports[i]];
done:
    free(arrivals);
    return status;
}

shard_status shard_dist_schedule_create(const shard_dist_matrix *a, shard_fill fill, int windows,
                                        shard_dist_schedule *schedule) {
    planner plan = {.a = a, .schedule = schedule};
    const bool lower = fill == SHARD_LOWER;
    const int64_t ghost_count = lower ? a->ghosts_before : a->ghost_count - a->ghosts_before;
    *schedule =
        (shard_dist_schedule){.rows = a->rows->count, .lower = lower, .first_ghost = lower ? 0 : a->ghosts_before};
    schedule->windows = windows > 0 ? windows : choose_windows(a);
    const int64_t *ghosts = a->ghosts + schedule->first_ghost;
    shard_status status = shard_host_blocks_read(a, SHARD_READ_PATTERN, &schedule->blocks);
    SHARD_TRY(shard_allreduce(a->comm, status, &schedule->windows, 1, MPI_INT, MPI_MIN));
    SHARD_TRY(shard_route_to_owners(a->rows, status, ghost_count, ghosts, &plan.route));
    SHARD_TRY(find_export_levels(&plan));
    status = place_senders_rows(&plan);
    free(plan.ghost_marks);
    SHARD_TRY(shard_route_reply(&plan.route, status, sizeof *plan.export_marks, plan.export_marks,
                                (void *)&plan.ghost_marks));
    if (plan.route.from.items == 0 && ghost_count > 0) place_on_arrival(schedule, plan.ghost_marks);
    status = shard_agree(a->comm, list_messages(&plan));
done:
    shard_route_free(&plan.route);
    free(plan.ghost_marks);
    free(plan.export_marks);
    return status;
}

void shard_dist_schedule_free(shard_dist_schedule *schedule) {
    shard_host_blocks_free(&schedule->blocks);
    free(schedule->window_of);
    shard_peers_free(&schedule->in);
    shard_peers_free(&schedule->out);
    free(schedule->slots);
    free(schedule->out_windows);
    free(schedule->exports);
}
