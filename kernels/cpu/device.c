/* Opens the CPU: chooses the instruction set and the thread count, and fills the table. */
#include "cpu.h"
#include "kernels/base/buffer.h"
#include "parallel.h"
#include "simd.h"

#include <omp.h>
#include <stdio.h>

static const struct {
    const char *name;
    const shard_simd_loops *loops;
    const shard_row_product *row_products;
    shard_panel_sums *const *diagonal_sums;
    void (*add_filter)(shard_kernels *kernels);
    void (*add_spgemm)(shard_kernels *kernels);
    void (*add_spmm)(shard_kernels *kernels);
} instruction_sets[] = {
    [SHARD_ISA_PORTABLE] = {"portable", shard_simd_loops_portable, shard_row_products_portable,
                            shard_diagonal_sums_portable, shard_cpu_add_filter_portable, shard_cpu_add_spgemm_portable,
                            shard_cpu_add_spmm_portable},
#ifdef SHARD_CPU_X86
    [SHARD_ISA_AVX2] = {"AVX2", shard_simd_loops_avx2, shard_row_products_avx2, shard_diagonal_sums_avx2,
                        shard_cpu_add_filter_avx2, shard_cpu_add_spgemm_avx2, shard_cpu_add_spmm_avx2},
    [SHARD_ISA_AVX512] = {"AVX-512", shard_simd_loops_avx512, shard_row_products_avx2, shard_diagonal_sums_avx512,
                          shard_cpu_add_filter_avx512, shard_cpu_add_spgemm_avx512, shard_cpu_add_spmm_avx512},
#endif
};

static shard_isa best_isa(void) {
#ifdef SHARD_CPU_X86
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return SHARD_ISA_PORTABLE;
    const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                            __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return has_avx512 ? SHARD_ISA_AVX512 : SHARD_ISA_AVX2;
#else
    return SHARD_ISA_PORTABLE;
#endif
}

shard_status shard_cpu_open(const shard_context_options *options, shard_device *device) {
    const shard_isa best = best_isa(), isa = options->isa == SHARD_ISA_AUTO ? best : options->isa;
    if (isa > best)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "this CPU lacks the instruction set asked for; its best is %s",
                          instruction_sets[best].name);
    const int threads = options->threads > 0 ? options->threads : omp_get_max_threads();
    device->backend = SHARD_BACKEND_CPU;
    device->threads = threads < SHARD_MAX_PARTS ? threads : SHARD_MAX_PARTS;
    shard_cpu_state *state = NULL;
    SHARD_CHECK(shard_host_alloc(1, sizeof *state + device->threads * sizeof *state->sums, (void *)&state));
    state->loops = instruction_sets[isa].loops;
    state->row_products = instruction_sets[isa].row_products;
    state->diagonal_sums = instruction_sets[isa].diagonal_sums;
    device->state = state;
    (void)snprintf(device->name, sizeof device->name, "%s", instruction_sets[isa].name);
    shard_cpu_add_runtime(&device->kernels);
    shard_cpu_add_array(&device->kernels);
    shard_cpu_add_coarsen(&device->kernels);
    shard_cpu_add_pattern(&device->kernels);
    shard_cpu_add_sorting(&device->kernels);
    instruction_sets[isa].add_filter(&device->kernels);
    instruction_sets[isa].add_spgemm(&device->kernels);
    instruction_sets[isa].add_spmm(&device->kernels);
    shard_cpu_add_norm(&device->kernels);
    shard_cpu_add_rows(&device->kernels);
    shard_cpu_add_spmv(&device->kernels);
    shard_cpu_add_triangular(&device->kernels);
    shard_cpu_add_vector(&device->kernels);
    return SHARD_OK;
}
