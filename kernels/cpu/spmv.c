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
    const shard_row_product *product;
    const shard_spmv_args *args;
    shard_spmv_terms terms;
    const shard_spmv_analysis *analysis; /* this, or the next */
    const shard_sell_view *sell;
} product_job;

/* Room for a panel's sums in any type. */
typedef struct {
    _Alignas(CACHE_LINE_BYTES) char bytes[PANEL_ROWS * sizeof(value_C64)];
} panel_sums;

static const shard_cpu_state *state_of(const shard_device *device) { return device->state; }

static void destroy(shard_device *device, shard_spmv_analysis *analysis) {
    (void)device;
    if (analysis) shard_packed_matrix_free(&analysis->packed);
    free(analysis);
}

static shard_status analyse(shard_device *device, const shard_csr_view *a, shard_product product,
                            shard_repacking repacking, shard_spmv_analysis **out) {
    shard_status status = SHARD_OK;
    shard_spmv_analysis *analysis = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(analysis, 1));
    analysis->a = *a;
    analysis->product = product;
    const bool complex_x = shard_is_complex(state_of(device)->row_products[product].y_type);
    if (repacking != SHARD_REPACK_NOTHING) SHARD_TRY(shard_pack_matrix(device, a, complex_x, &analysis->packed));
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
    if (!equals(job->terms.beta, 1)) job->product->scale(rows, &job->terms);
}

static shard_panel_sums *loop_for(const product_job *job, const shard_panel *panel) {
    switch (panel ? panel->kind : PANEL_DIRECT) {
    case PANEL_DIAGONAL: return state_of(job->device)->diagonal_sums[job->analysis->product];
    case PANEL_BUNDLED: return job->product->bundled;
    case PANEL_GROUPED: return job->product->grouped;
    default: return job->product->direct;
    }
}

static void multiply_panel(const product_job *job, int64_t panel, shard_range rows) {
    const shard_csr_view *a = &job->analysis->a;
    const shard_panel_view view = shard_view_panel(a, &job->analysis->packed, panel);
    /* A packed panel is never empty, and looking at its offsets would cost a wait for memory. */
    const bool empty =
        !view.panel && (a->entries == 0 || shard_row_begin(a, rows.begin) == shard_row_begin(a, rows.end));
    if ((empty && !shard_spmv_relaxes(job->args)) || equals(job->terms.alpha, 0)) {
        scale_rows(job, rows);
        return;
    }
    panel_sums sums;
    if (empty) sums = (panel_sums){0};
    else loop_for(job, view.panel)(&view, job->terms.x, &sums);
    job->product->finish(rows, &sums, &job->terms);
}

static void multiply_part(void *argument, int part, int parts) {
    const product_job *job = argument;
    const shard_csr_view *a = &job->analysis->a;
    const shard_range panels = shard_share_panels(a, part, parts);
    const shard_type type = job->product->y_type;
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
    if (equals(job->terms.alpha, 0) || job->sell->slots == 0 || job->sell->cols == 0) {
        scale_rows(job, rows);
        return;
    }
    for (int64_t first = rows.begin; first < rows.end; first += PANEL_ROWS) {
        const shard_range some = {first, shard_min(rows.end, first + PANEL_ROWS)};
        panel_sums sums;
        job->product->sell(job->sell, some, job->terms.x, &sums);
        job->product->finish(some, &sums, &job->terms);
    }
}

static product_job job_for(const shard_device *device, shard_product product, const shard_spmv_args *args) {
    const shard_row_product *loops = &state_of(device)->row_products[product];
    const shard_spmv_terms terms = {loops->round(shard_read_coefficient(&args->alpha)),
                                    loops->round(shard_read_coefficient(&args->beta)),
                                    args->x,
                                    args->y,
                                    args->start,
                                    args->weights,
                                    args->b};
    return (product_job){.device = device, .product = loops, .args = args, .terms = terms};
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

static shard_status multiply_transposed(shard_device *device, const shard_csr_view *a, shard_product product,
                                        const shard_spmv_args *args) {
    const product_job job = job_for(device, product, args);
    scale_rows(&job, (shard_range){0, a->cols});
    if (a->entries > 0 && !equals(job.terms.alpha, 0)) job.product->scatter(a, &job.terms);
    return SHARD_OK;
}

void shard_cpu_add_spmv(shard_kernels *kernels) {
    kernels->spmv = (shard_spmv_kernels){.analyse = analyse,
                                         .refresh = refresh,
                                         .multiply = multiply,
                                         .destroy = destroy,
                                         .multiply_sell = multiply_sell,
                                         .multiply_transposed = multiply_transposed};
}
