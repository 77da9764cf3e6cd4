/* SpMV: chooses the product, shares the rows among threads, and forms the dot product while y is in cache. */
#include "elements.h"
#include "simd.h"

#include <stdlib.h>

struct shard_spmv_analysis {
    shard_csr_view a;
    shard_product product;
    shard_packed_matrix packed;
};

typedef struct {
    const shard_device *device;
    const shard_direct_product *direct;
    const shard_spmv_args *args;
    shard_spmv_terms terms;
    const shard_spmv_analysis *analysis; /* this, or the next */
    const shard_sell_view *sell;
} product_job;

static void destroy(shard_device *device, shard_spmv_analysis *analysis) {
    (void)device;
    if (analysis) shard_packed_matrix_free(&analysis->packed);
    free(analysis);
}

static shard_status analyse(shard_device *device, const shard_csr_view *a, shard_product product, bool may_repack,
                            shard_spmv_analysis **out) {
    shard_status status = SHARD_OK;
    shard_spmv_analysis *analysis = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(analysis, 1));
    analysis->a = *a;
    analysis->product = product;
    const bool both_real_or_complex =
        shard_is_complex(a->type) == shard_is_complex(shard_direct_products[product].y_type);
    if (may_repack && shard_is_value_type(a->type) && both_real_or_complex)
        SHARD_TRY(shard_pack_matrix(device, a, &analysis->packed));
    *out = analysis;
    analysis = NULL;
done:
    destroy(device, analysis);
    return status;
}

static shard_status refresh(shard_device *device, shard_spmv_analysis *analysis) {
    if (analysis->packed.panel_count > 0) shard_repack_values(device, &analysis->a, &analysis->packed);
    return SHARD_OK;
}

static bool equals(shard_scalar scalar, double value) { return scalar.re == value && scalar.im == 0; }

static void scale_rows(const product_job *job, shard_range rows) {
    if (!equals(job->terms.beta, 1)) job->direct->scale(rows, &job->terms);
}

static void multiply_panel(const product_job *job, int64_t panel, shard_range rows) {
    const shard_csr_view *a = &job->analysis->a;
    const shard_packed_matrix *packed = &job->analysis->packed;
    const bool empty = a->entries == 0 || shard_row_begin(a, rows.begin) == shard_row_begin(a, rows.end);
    if (empty || equals(job->terms.alpha, 0)) scale_rows(job, rows);
    else if (packed->panel_count == 0 || shard_panel_at(packed, panel)->kind == PANEL_DIRECT)
        job->direct->csr(a, rows, &job->terms);
    else shard_loops_for(job->device, job->direct->y_type)->multiply_panel(packed, panel, &job->terms);
}

static void multiply_part(void *argument, int part, int parts) {
    const product_job *job = argument;
    const shard_csr_view *a = &job->analysis->a;
    const shard_range panels = shard_share_panels(a, part, parts);
    const shard_type type = job->direct->y_type;
    const int64_t element_bytes = (int64_t)shard_type_size(type);
    shard_scalar *sum = shard_start_sums(job->device, part, 1);
    for (int64_t panel = panels.begin; panel < panels.end; panel++) {
        const shard_range rows = shard_panel_rows(a->rows, panel);
        multiply_panel(job, panel, rows);
        if (!job->args->dot) continue;
        const int64_t offset = rows.begin * element_bytes;
        shard_loops_for(job->device, type)
            ->dot(rows.end - rows.begin, (const char *)job->args->dot_with + offset, (char *)job->terms.y + offset,
                  sum);
    }
}

static void multiply_sell_part(void *argument, int part, int parts) {
    const product_job *job = argument;
    const shard_range rows = shard_share(job->sell->rows, part, parts);
    if (equals(job->terms.alpha, 0) || job->sell->slots == 0) scale_rows(job, rows);
    else job->direct->sell(job->sell, rows, &job->terms);
}

static product_job job_for(const shard_device *device, shard_product product, const shard_spmv_args *args) {
    const shard_direct_product *direct = &shard_direct_products[product];
    const shard_spmv_terms terms = {direct->round(shard_read_coefficient(&args->alpha)),
                                    direct->round(shard_read_coefficient(&args->beta)), args->x, args->y};
    return (product_job){.device = device, .direct = direct, .args = args, .terms = terms};
}

static shard_status multiply(shard_device *device, shard_spmv_analysis *analysis, const shard_spmv_args *args) {
    product_job job = job_for(device, analysis->product, args);
    job.analysis = analysis;
    const int parts = shard_parts_for_entries(device, analysis->a.rows + analysis->a.entries);
    shard_run_parts(multiply_part, &job, parts);
    if (!args->dot) return SHARD_OK;
    const shard_scalar sum = shard_total(device, parts, 0);
    *args->dot = args->add_to_dot ? shard_scalar_of(args->dot->re + sum.re, args->dot->im + sum.im) : sum;
    return SHARD_OK;
}

static shard_status multiply_sell(shard_device *device, const shard_sell_view *a, shard_product product,
                                  const shard_spmv_args *args) {
    product_job job = job_for(device, product, args);
    job.sell = a;
    shard_run_parts(multiply_sell_part, &job, shard_parts_for_entries(device, a->rows + a->slots));
    return SHARD_OK;
}

void shard_cpu_add_spmv(shard_kernels *kernels) {
    kernels->spmv = (shard_spmv_kernels){.analyse = analyse,
                                         .refresh = refresh,
                                         .multiply = multiply,
                                         .destroy = destroy,
                                         .multiply_sell = multiply_sell};
}
