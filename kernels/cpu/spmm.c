/* Products and copies of several vectors. Compiled for several instruction sets. */
#include "elements.h"
#include "parallel.h"
#include "values.h"

#include <string.h>

/* Rows are done a tile at a time, so that vectors which lie apart are still read and written in runs. */
enum { TILE_ROWS = 32, SUM_REGISTERS = 8 };

#if defined(__AVX512F__)
enum { REGISTER_BYTES = 64 };
#elif defined(__AVX2__)
enum { REGISTER_BYTES = 32 };
#else
enum { REGISTER_BYTES = 16 };
#endif

typedef struct {
    const shard_csr_view *a;
    const shard_spmm_args *args;
} product_job;

#define TEMPLATE "spmm.inc"
#include "each_value_type.inc"

static shard_status multiply(shard_device *device, const shard_csr_view *a, const shard_spmm_args *args) {
    static shard_task *const parts[] = BY_VALUE_TYPE(multiply_part);
    shard_run_parts(parts[a->type], &(product_job){a, args},
                    shard_parts_for_entries(device, 4 * (a->rows + a->entries)));
    return SHARD_OK;
}

static shard_status move(shard_device *device, const shard_move_args *args) {
    static shard_task *const parts[] = BY_VALUE_TYPE(move_part);
    shard_run_parts(parts[args->to_type], (void *)args, shard_parts_for(device, 16 * args->rows * args->count));
    return SHARD_OK;
}

void SHARD_JOIN(shard_cpu_add_spmm, SHARD_CPU_ISA)(shard_kernels *kernels) {
    kernels->spmm = (shard_spmm_kernels){multiply, move};
}
