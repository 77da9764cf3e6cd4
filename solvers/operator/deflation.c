/* Keeps vectors out of the null space: the caller's, and that of the matrix's floating parts. */
#include "system.h"

void shard_system_project_out(shard_system *system, const shard_vectors *basis, shard_pass *pass, void *x) {
    if (basis->count == 0) return;
    shard_system_run(system, pass);
    const shard_basis vectors = shard_basis_of(basis, system->type, 0, basis->count);
    shard_scalar *parts = shard_system_scratch(system);
    shard_system_project(system, &vectors, x, parts);
    shard_system_sum(system, parts, basis->count);
    shard_system_expand(system, &vectors, -1, parts, x, NULL);
}

static void convert(shard_system *system, shard_type from, const void *in, shard_type to, void *out) {
    shard_device *device = system->device;
    shard_system_note(system, device->kernels.array.convert(device, system->layout->count, from, in, to, out));
}

static void run_wide_step(shard_system *system, const shard_layout *layout, shard_step step) {
    shard_system_note(system, shard_run_step(layout, system->floating.members->type, step));
}

static void multiply_members(shard_system *system, shard_op op, shard_spmv_args args) {
    shard_dist_matrix *members = system->floating.members;
    if (!system->failed) system->status = shard_dist_multiply(members, system->status, op, members->type, &args);
}

static void sum_over_parts(shard_system *system, const void *wide) {
    const shard_spmv_args args = {.alpha.value.re = 1, .x = wide, .y = system->floating.sums.data};
    multiply_members(system, SHARD_OP_TRANSPOSE, args);
}

/* Collective. Those of the wide vector. */
static void read_sums(shard_system *system, void *on_host) {
    const shard_buffer *sums = &system->floating.sums;
    sum_over_parts(system, system->floating.wide.data);
    shard_system_note(system, shard_copy_out(system->device, SHARD_MEMORY_HOST, on_host, sums->data, sums->bytes));
    shard_system_agree(system);
}

/* In double precision, since a sum over a large part would lose a small mean in single. */
void shard_system_subtract_means(shard_system *system, void *x) {
    const shard_floating_parts *floating = &system->floating;
    const shard_type type = floating->members->type;
    void *wide = type == system->type ? x : floating->wide.data, *sums = floating->sums.data;
    if (type != system->type) convert(system, system->type, x, type, wide);
    sum_over_parts(system, wide);
    run_wide_step(system, floating->members->columns,
                  (shard_step){.kind = SHARD_STEP_MULTIPLY, .out = sums, .x = sums, .y = floating->inverse_sizes.data});
    multiply_members(system, SHARD_OP_NONE,
                     (shard_spmv_args){.alpha.value.re = -1, .beta.value.re = 1, .x = sums, .y = wide});
    if (type != system->type) convert(system, type, wide, system->type, x);
}

void shard_system_deflate(shard_system *system, shard_pass *pass, void *x) {
    shard_system_project_out(system, system->null_space, pass, x);
    shard_system_project_out(system, &system->floating.constant, pass, x);
    if (!system->floating.members) return;
    shard_system_run(system, pass);
    shard_system_subtract_means(system, x);
}

const double *shard_floating_norms(shard_system *system, const void *x, double norm, int set, int64_t *count) {
    const shard_floating_parts *floating = &system->floating;
    *count = floating->members ? floating->members->columns->count : 1;
    double *norms = shard_address_of(floating->on_host.data, set * *count, sizeof(shard_scalar));
    if (!floating->members) {
        norms[0] = norm;
        return norms;
    }
    shard_device *device = system->device;
    const shard_type type = floating->members->type;
    const int64_t rows = system->layout->count;
    void *wide = floating->wide.data;
    convert(system, system->type, x, type, wide);
    const shard_weight unit = shard_constant(1 / fmax(norm, DBL_MIN));
    run_wide_step(system, system->layout, (shard_step){.kind = SHARD_STEP_SCALE, .out = wide, .x = wide, .a = unit});
    const shard_row_job square = {.kind = SHARD_ROWS_SQUARE, .a = {.rows = rows, .type = type}, .out = wide, .x = wide};
    shard_system_note(system, device->kernels.rows.run(device, &square, NULL));
    read_sums(system, norms);
    for (int64_t part = 0; part < *count; part++) norms[part] = norm * sqrt(shard_value_at(type, norms, part).re);
    return norms;
}

static shard_status alloc_norms(shard_system *system, int64_t parts) {
    return shard_buffer_alloc_in(system->device, SHARD_SPACE_PINNED, SHARD_PART_NORMS * parts, sizeof(shard_scalar),
                                 &system->floating.on_host);
}

shard_status shard_float_whole(shard_system *system) {
    shard_floating_parts *floating = &system->floating;
    shard_status status = shard_vectors_reserve(system->layout, system->type, 1, &floating->constant);
    if (status == SHARD_OK) status = alloc_norms(system, 1);
    SHARD_CHECK(shard_agree(system->comm, status));
    floating->count = 1;
    shard_pass pass = {0};
    shard_pass_set(&pass, shard_vector_at(&floating->constant, 0), 1 / sqrt((double)system->layout->global));
    shard_system_run(system, &pass);
    return shard_system_outcome(system);
}

static shard_status alloc_parts(shard_system *system) {
    shard_floating_parts *floating = &system->floating;
    shard_dist_matrix *members = floating->members;
    const size_t bytes = shard_type_size(members->type);
    SHARD_CHECK(shard_dist_prepare(members, SHARD_OP_NONE, members->type));
    SHARD_CHECK(shard_dist_prepare(members, SHARD_OP_TRANSPOSE, members->type));
    SHARD_CHECK(shard_buffer_alloc(system->device, members->columns->count, bytes, &floating->inverse_sizes));
    SHARD_CHECK(shard_buffer_alloc(system->device, members->columns->count, bytes, &floating->sums));
    SHARD_CHECK(shard_buffer_alloc(system->device, members->rows->count, bytes, &floating->wide));
    return alloc_norms(system, members->columns->count);
}

shard_status shard_float_parts(shard_system *system, shard_dist_matrix *members, int64_t count) {
    shard_floating_parts *floating = &system->floating;
    floating->members = members;
    floating->count = count;
    SHARD_CHECK(shard_agree(system->comm, alloc_parts(system)));
    void *sizes = floating->on_host.data;
    run_wide_step(system, members->rows,
                  (shard_step){.kind = SHARD_STEP_SET, .out = floating->wide.data, .a = shard_constant(1)});
    read_sums(system, sizes);
    for (int64_t part = 0; part < members->columns->count; part++) {
        const double size = shard_value_at(members->type, sizes, part).re;
        shard_set_value(members->type, sizes, part, shard_scalar_of(1 / fmax(1, size), 0));
    }
    shard_system_note(system, shard_copy_in(system->device, floating->inverse_sizes.data, SHARD_MEMORY_HOST, sizes,
                                            floating->inverse_sizes.bytes));
    return shard_system_outcome(system);
}

void shard_floating_parts_free(shard_floating_parts *floating) {
    shard_vectors_free(&floating->constant);
    shard_dist_matrix_destroy(floating->members);
    shard_buffer_free(&floating->inverse_sizes);
    shard_buffer_free(&floating->sums);
    shard_buffer_free(&floating->wide);
    shard_buffer_free(&floating->on_host);
    *floating = (shard_floating_parts){0};
}
