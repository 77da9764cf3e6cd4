/* The array kernels that do arithmetic on values. */

static void TYPED(scatter_add)(void *argument, int part, int parts) {
    const move_job job = *(const move_job *)argument;
    const VALUE *restrict in = job.in;
    VALUE *restrict out = job.out;
    const shard_range share = shard_share(job.count, part, parts);
    for (int64_t i = share.begin; i < share.end; i++)
        if (in[i] != 0) out[shard_ints_get(job.index, i)] += in[i];
}

static void TYPED(convert)(void *argument, int part, int parts) {
    const move_job job = *(const move_job *)argument;
    const VALUE *restrict in = job.in;
    const shard_range share = shard_share(job.count, part, parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        if (job.type == SHARD_F32) ((value_F32 *)job.out)[i] = (value_F32)in[i];
        else if (job.type == SHARD_F64) ((value_F64 *)job.out)[i] = (value_F64)in[i];
        else if (job.type == SHARD_C32) ((value_C32 *)job.out)[i] = (value_C32)in[i];
        else ((value_C64 *)job.out)[i] = (value_C64)in[i];
    }
}

static void TYPED(sum_runs)(void *argument, int part, int parts) {
    const move_job job = *(const move_job *)argument;
    const shard_csr_view runs = {.offsets = job.starts, .source = job.index};
    const VALUE *restrict in = job.in;
    VALUE *restrict out = job.out;
    const shard_range share = shard_share(job.count, part, parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        const int64_t begin = shard_row_begin(&runs, i), end = shard_row_begin(&runs, i + 1);
        VALUE sum = in[shard_value_position(&runs, begin)];
        for (int64_t k = begin + 1; k < end; k++) sum += in[shard_value_position(&runs, k)];
        out[i] = sum;
    }
}
