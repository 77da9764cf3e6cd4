/* The operations on a sparse matrix. */
#include "checks.h"
#include "operations.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RIGHT_HAND_SIDES = 16, SLICE_HEIGHT = 32 };

/* One matrix, with what all its operations share. */
typedef struct {
    bench_arena *arena;
    const bench_matrix *matrix;
    const bench_csr *csr;
    shard_type type;
    bench_vector x;     /* has spare elements, so that each right-hand side can start one later */
    bench_task product; /* y = A x, from which the other tasks are made */
} subject;

typedef struct {
    const bench_csr *a;
    bench_vector x;
    double residual; /* of the first CG to run, or NaN */
} expectation;

static bool wants(const subject *s, const char *operation) { return bench_wants(s->arena->options, operation); }

/* For what the distributed API lacks. */
static bool wants_local(const subject *s, const char *operation) {
    return wants(s, operation) && !s->arena->options->distributed;
}

static bench_memory new_memory(const subject *s) { return (bench_memory){.context = s->arena->context}; }

static double vector_bytes(const subject *s) { return (double)s->csr->rows * (double)shard_type_size(s->type); }

static double csr_bytes(const subject *s, const bench_csr *a) {
    return 4.0 * (a->rows + 1) + (4.0 + (double)shard_type_size(s->type)) * bench_entries(a);
}

static double product_bytes(const subject *s) {
    return csr_bytes(s, s->csr) + vector_bytes(s) + (double)s->csr->rows * (double)shard_type_size(s->product.y.type);
}

static bench_result run(const subject *s, const char *operation, bench_contest contest, const bench_csr *a) {
    expectation expected = {a, s->x, NAN};
    if (!contest.expected) contest.expected = &expected;
    return bench_run(s->arena, s->matrix->name, operation, contest);
}

static bench_row run_row(const subject *s, bench_result result, const char *operation, double bytes) {
    return bench_row_of(result, operation, s->matrix->group, bytes);
}

static bench_row analysis_row(const subject *s, bench_result result, const char *operation) {
    bench_row row = run_row(s, result, operation, 0);
    row.seconds = result.shard.analysis_seconds;
    row.peer_seconds = result.peer.analysis_seconds;
    return row;
}

static bench_row with_figure(bench_row row, double figure, const char *unit) {
    row.figure = figure;
    row.unit = unit;
    return row;
}

static void report(const subject *s, bench_row row) { bench_report_add(&s->arena->report, s->matrix->name, row); }

static int64_t place_in(const shard_dense *a, int64_t row, int64_t column) {
    return a->order == SHARD_ROW_MAJOR ? row * a->cols + column : row + column * a->rows;
}

/* Checks each column of the task's y against its column of x. */
static bool is_right_vector(const bench_task *task, void *argument) {
    expectation *expected = argument;
    const bench_vector y = bench_vector_create(task->y.type, task->y.rows);
    const bench_vector all = {y.type, bench_download(task->workspace.context, task->y, task->y.rows * task->y.cols)};
    bool right = true;
    for (int64_t column = 0; right && column < task->y.cols; column++) {
        const bench_vector x = bench_vector_from(expected->x, column);
        double residual = 0;
        for (int64_t i = 0; i < task->y.rows; i++) bench_set(y, i, bench_get(all, place_in(&task->y, i, column)));
        switch (task->kind) {
        case BENCH_SPTRSV: right = bench_is_product(expected->a, y, x); break;
        case BENCH_ILU0: right = bench_is_factor_product(expected->a, y, x); break;
        case BENCH_CG_JACOBI:
        case BENCH_CG_ILU0:
            right = bench_is_cg_iterate(expected->a, x, y, &residual);
            if (isnan(expected->residual)) expected->residual = residual;
            right = right && bench_residuals_agree(y.type, expected->residual, residual);
            break;
        default: right = bench_is_product(expected->a, x, y);
        }
    }
    free(all.data);
    free(y.data);
    return right;
}

static bench_contest contest_of(const subject *s, bench_kind kind) {
    bench_contest contest = {.task = s->product, .is_right = is_right_vector};
    contest.task.kind = kind;
    contest.task.distributed = kind == BENCH_CG_JACOBI || kind == BENCH_CG_ILU0 || kind == BENCH_NEW_VALUES;
    return contest;
}

static void time_spmv(const subject *s, bool small) {
    bench_contest contest = contest_of(s, BENCH_SPMV);
    contest.time_analysis = true;
    contest.task.saves_memory = small;
    const char *operation = small ? "spmv-small" : "spmv";
    const bench_result result = run(s, operation, contest, s->csr);
    report(s, with_figure(run_row(s, result, operation, product_bytes(s)),
                          (double)result.shard.bytes_held / csr_bytes(s, s->csr), "x CSR memory"));
    report(s, with_figure(analysis_row(s, result, small ? "spmv-small-plan" : "spmv-plan"),
                          result.shard.analysis_seconds / result.shard.run_seconds, "SpMVs"));
}

/* Column j of x starts at element j of the subject's. */
static void give_columns(const subject *s, bench_memory *memory, int count, shard_dense_order order, bench_task *task) {
    const int64_t rows = s->csr->rows;
    const bench_vector x = bench_vector_create(s->type, rows * count);
    task->x = task->y = shard_dense_matrix(s->type, order, rows, count, order == SHARD_ROW_MAJOR ? count : rows, NULL);
    for (int64_t i = 0; i < rows; i++)
        for (int j = 0; j < count; j++) bench_set(x, place_in(&task->x, i, j), bench_get(s->x, i + j));
    task->x.values = bench_upload(memory, s->type, rows * count, x.data).values;
    task->y.values = bench_reserve(memory, s->type, rows * count).values;
    free(x.data);
}

static void time_spmm(const subject *s, const char *operation, shard_dense_order order) {
    bench_memory memory = new_memory(s);
    bench_contest contest = contest_of(s, BENCH_SPMM);
    give_columns(s, &memory, RIGHT_HAND_SIDES, order, &contest.task);
    report(s, run_row(s, run(s, operation, contest, s->csr), operation,
                      csr_bytes(s, s->csr) + 2 * RIGHT_HAND_SIDES * vector_bytes(s)));
    bench_release(&memory);
}

static void time_borrowed_spmv(const subject *s, const char *operation, shard_sparse arrays) {
    bench_contest contest = contest_of(s, BENCH_SPMV);
    contest.task.borrowed = true;
    contest.task.nonzeros = bench_entries(s->csr);
    contest.task.a = arrays;
    report(s, run_row(s, run(s, operation, contest, s->csr), operation, product_bytes(s)));
}

/* The matrix is Hermitian, so the result is that of the plain product. */
static void time_transposed_spmv(const subject *s, const char *operation, bool borrowed) {
    bench_contest contest = contest_of(s, BENCH_SPMV);
    contest.task.op = SHARD_OP_CONJUGATE_TRANSPOSE;
    contest.task.borrowed = borrowed;
    report(s, run_row(s, run(s, operation, contest, s->csr), operation, product_bytes(s)));
}

static const void *upload_wide(bench_memory *memory, const int32_t *narrow, int64_t count) {
    int64_t *wide = bench_alloc(count, sizeof *wide);
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++) wide[i] = narrow[i];
    const shard_dense array = bench_upload(memory, SHARD_I64, count, wide);
    free(wide);
    return array.values;
}

static void time_wide_spmv(const subject *s) {
    bench_memory memory = new_memory(s);
    shard_sparse arrays = s->product.a;
    arrays.offset_type = arrays.index_type = SHARD_I64;
    arrays.offsets = upload_wide(&memory, s->csr->offsets, arrays.rows + 1);
    arrays.indices = upload_wide(&memory, s->csr->columns, arrays.entries);
    time_borrowed_spmv(s, "spmv-i64", arrays);
    bench_release(&memory);
}

/* An f32 matrix times f64 or c32 vectors, or an f64 one times c64 vectors. */
static void time_mixed_spmv(const subject *s) {
    const shard_type stored = s->type == SHARD_C64 ? SHARD_F64 : SHARD_F32;
    bench_memory memory = new_memory(s);
    bench_csr rounded = *s->csr;
    rounded.imaginary = NULL;
    rounded.values = bench_alloc(bench_entries(s->csr), sizeof *rounded.values);
#pragma omp parallel for
    for (int32_t k = 0; k < bench_entries(s->csr); k++)
        bench_set_value(&rounded, k, bench_rounded(stored, s->csr->values[k]));
    bench_contest contest = contest_of(s, BENCH_SPMV);
    contest.task.a.type = stored;
    contest.task.a.values = bench_upload_values(&memory, stored, &rounded, 1);
    report(s, run_row(s, run(s, "spmv-mixed", contest, &rounded), "spmv-mixed",
                      product_bytes(s) - (double)shard_type_size(stored) * bench_entries(s->csr)));
    free(rounded.values);
    bench_release(&memory);
}

/* A narrow matrix's other type of y, which fits in the room of the usual one. */
static void time_other_result(const subject *s) {
    subject other = *s;
    other.product.y.type = s->type == SHARD_I8 ? SHARD_F32 : s->type;
    report(s, run_row(s, run(s, "spmv-mixed", contest_of(&other, BENCH_SPMV), s->csr), "spmv-mixed",
                      product_bytes(&other)));
}

/* Nobody would store a matrix in sliced ELL if most of it were padding. */
static bool suits_sliced_ell(const bench_csr *a) {
    int64_t slots = 0;
    for (int32_t i = 0, widest = 0; i < a->rows; i++) {
        if (bench_row_length(a, i) > widest) widest = bench_row_length(a, i);
        if ((i + 1) % SLICE_HEIGHT != 0 && i + 1 < a->rows) continue;
        slots += (int64_t)widest * SLICE_HEIGHT;
        widest = 0;
    }
    return slots <= 2 * (int64_t)bench_entries(a) && slots < INT32_MAX;
}

static void time_sliced_ell_spmv(const subject *s) {
    shard_convert_options options = shard_convert_defaults();
    options.slice_height = SLICE_HEIGHT;
    shard_matrix *csr = NULL, *sliced = NULL;
    shard_sparse arrays;
    bench_must(shard_matrix_borrow(s->arena->context, &s->product.a, &csr));
    bench_must(shard_matrix_convert(csr, SHARD_SELL, &options, &sliced));
    bench_must(shard_matrix_describe(sliced, &arrays));
    time_borrowed_spmv(s, "spmv-sell", arrays);
    shard_matrix_destroy(sliced);
    shard_matrix_destroy(csr);
}

static const struct solve_case {
    const char *operation, *analysis; /* the second names the row for the analysis, if there is one */
    shard_fill fill;
    int count;
    bool borrowed, transposed;
} solve_cases[] = {
    {"sptrsv-lower", "sptrsv-lower-analysis", SHARD_LOWER, 1, false, false},
    {"sptrsv-upper", "sptrsv-upper-analysis", SHARD_UPPER, 1, false, false},
    {"sptrsv-16", NULL, SHARD_LOWER, RIGHT_HAND_SIDES, false, false},
    {"sptrsv-borrowed", NULL, SHARD_LOWER, 1, true, false},
    {"sptrsv-transposed", NULL, SHARD_LOWER, 1, false, true},
};

static void time_sptrsv(const subject *s, const struct solve_case *solve) {
    const char *operation = solve->operation, *analysis = solve->analysis;
    const int count = solve->count;
    bench_memory memory = new_memory(s);
    bench_csr triangle = bench_csr_triangle(s->csr, solve->fill == SHARD_UPPER);
    bench_contest contest = contest_of(s, BENCH_SPTRSV);
    bench_task *task = &contest.task;
    contest.time_analysis = analysis != NULL;
    task->fill = solve->fill;
    task->borrowed = solve->borrowed;
    task->a = bench_upload_matrix(&memory, s->type, &triangle);
    if (solve->transposed) { /* the matrix is Hermitian, so the result solves its other triangle */
        task->op = SHARD_OP_CONJUGATE_TRANSPOSE;
        bench_csr_free(&triangle);
        triangle = bench_csr_triangle(s->csr, solve->fill != SHARD_UPPER);
    }
    give_columns(s, &memory, count, SHARD_COLUMN_MAJOR, task);
    const bench_result result = run(s, operation, contest, &triangle);
    report(s, run_row(s, result, operation, csr_bytes(s, &triangle) + 2 * count * vector_bytes(s)));
    if (analysis) report(s, analysis_row(s, result, analysis));
    bench_csr_free(&triangle);
    bench_release(&memory);
}

static void time_ilu0(const subject *s) {
    bench_csr factors = bench_ilu0(s->csr);
    bench_contest contest = contest_of(s, BENCH_ILU0);
    contest.time_analysis = true;
    const bench_result result = run(s, "ilu0", contest, &factors);
    report(s, analysis_row(s, result, "ilu0"));
    report(s, run_row(s, result, "ilu0-apply", csr_bytes(s, s->csr) + 4 * vector_bytes(s)));
    bench_csr_free(&factors);
}

static bool is_right_matrix(const bench_task *task, void *argument) {
    const bench_csr *a = ((const expectation *)argument)->a;
    if (task->total != bench_entries(a)) return false;
    int32_t *offsets = bench_download(task->workspace.context, task->offsets, a->rows + 1);
    int32_t *columns = bench_download(task->workspace.context, task->indices, task->total);
    const bench_vector values = {task->y.type, bench_download(task->workspace.context, task->y, task->total)};
    int64_t wrong = memcmp(offsets, a->offsets, (size_t)(a->rows + 1) * sizeof *offsets) != 0;
#pragma omp parallel for reduction(+ : wrong)
    for (int32_t k = 0; k < bench_entries(a); k++)
        wrong += columns[k] != a->columns[k] || bench_get(values, k) != bench_value(a, k);
    free(offsets);
    free(columns);
    free(values.data);
    return wrong == 0;
}

static bool is_above(const bench_csr *a, int32_t row, int32_t entry, double threshold) {
    (void)row;
    return (a->imaginary ? cabs(bench_value(a, entry)) : fabs(a->values[entry])) > threshold;
}

/* Just above the median magnitude, and exact in every type. */
static double halving_threshold(const bench_csr *a) {
    double sample[1001];
    for (size_t i = 0; i < COUNT(sample); i++)
        sample[i] = cabs(bench_value(a, (int32_t)(bench_uniform(12, i) * bench_entries(a))));
    return (float)(1.0001 * bench_median(sample, COUNT(sample)));
}

static void time_filter(const subject *s, const char *operation, bench_kind kind) {
    bench_memory memory = new_memory(s);
    bench_contest contest = contest_of(s, kind);
    bench_task *task = &contest.task;
    contest.is_right = is_right_matrix;
    task->threshold = halving_threshold(s->csr);
    bench_csr kept =
        kind == BENCH_PRUNE ? bench_csr_filter(s->csr, is_above, task->threshold) : bench_csr_triangle(s->csr, false);
    task->offsets = bench_reserve(&memory, SHARD_I32, kept.rows + 1);
    task->indices = bench_reserve(&memory, SHARD_I32, bench_entries(&kept));
    task->y = bench_reserve(&memory, s->type, bench_entries(&kept));
    /* The result is read and written; of a dropped entry, only the part that decides is read. */
    const double deciding_bytes = kind == BENCH_PRUNE ? (double)shard_type_size(s->type) : 4;
    const double bytes = 2 * csr_bytes(s, &kept) + deciding_bytes * (bench_entries(s->csr) - bench_entries(&kept));
    report(s, run_row(s, run(s, operation, contest, &kept), operation, bytes));
    bench_csr_free(&kept);
    bench_release(&memory);
}

static const void *upload_inverse_diagonal(const subject *s, bench_memory *memory) {
    const bench_vector inverse = bench_vector_create(s->type, s->csr->rows);
#pragma omp parallel for
    for (int32_t i = 0; i < s->csr->rows; i++) bench_set(inverse, i, 1 / s->csr->values[bench_diagonal(s->csr, i)]);
    const shard_dense array = bench_upload(memory, s->type, s->csr->rows, inverse.data);
    free(inverse.data);
    return array.values;
}

static void time_cg(const subject *s, const char *operation, bench_kind kind) {
    bench_memory memory = new_memory(s);
    expectation expected = {s->csr, bench_multiply(s->csr, s->x), NAN};
    bench_contest contest = contest_of(s, kind);
    contest.expected = &expected;
    contest.few_steps = kind == BENCH_CG_JACOBI ? 8 : 2;
    contest.many_steps = 5 * contest.few_steps;
    contest.task.x = bench_upload(&memory, s->type, s->csr->rows, expected.x.data);
    if (kind == BENCH_CG_JACOBI) contest.task.inverse_diagonal = upload_inverse_diagonal(s, &memory);
    /* Fully fused, a step makes 12 passes over vectors with Jacobi and 15 with ILU(0). */
    const double bytes = kind == BENCH_CG_JACOBI ? csr_bytes(s, s->csr) + 12 * vector_bytes(s)
                                                 : 2 * csr_bytes(s, s->csr) + 15 * vector_bytes(s);
    report(s, run_row(s, run(s, operation, contest, s->csr), operation, bytes));
    free(expected.x.data);
    bench_release(&memory);
}

static void time_new_values(const subject *s) {
    bench_memory memory = new_memory(s);
    bench_contest contest = contest_of(s, BENCH_NEW_VALUES);
    contest.many_steps = 1;
    contest.task.new_values = contest.task.a.values;
    contest.task.a.values = bench_upload_values(&memory, s->type, s->csr, 2);
    const bench_row row = run_row(s, run(s, "new-values", contest, s->csr), "new-values", 0);
    const double copy = bench_time_copy(memory.context, (size_t)bench_entries(s->csr) * shard_type_size(s->type));
    report(s, with_figure(row, row.seconds / copy, "copies of the values"));
    bench_release(&memory);
}

static void time_solves(const subject *s) {
    for (const struct solve_case *solve = solve_cases; solve < solve_cases + COUNT(solve_cases); solve++)
        if ((solve->borrowed ? wants_local : wants)(s, solve->operation) && (!solve->transposed || s->matrix->suits_cg))
            time_sptrsv(s, solve);
    if (wants_local(s, "ilu0") && s->matrix->suits_ilu) time_ilu0(s);
    if (wants(s, "cg-jacobi") && s->matrix->suits_cg) time_cg(s, "cg-jacobi", BENCH_CG_JACOBI);
    if (wants(s, "cg-ilu0") && s->matrix->suits_cg) time_cg(s, "cg-ilu0", BENCH_CG_ILU0);
}

void bench_sparse_operations(bench_arena *arena, const bench_matrix *matrix) {
    const shard_type type = arena->options->type;
    const int64_t rows = matrix->csr.rows, spare_rows = rows + RIGHT_HAND_SIDES;
    subject s = {arena, matrix, &matrix->csr, type, bench_random_vector(type, spare_rows), {0}};
    const bool narrow = bench_is_narrow(type);
    bench_memory memory = new_memory(&s);
    s.product.a = bench_upload_matrix(&memory, type, s.csr);
    s.product.x = shard_dense_vector(type, rows, bench_upload(&memory, type, spare_rows, s.x.data).values);
    s.product.y = bench_reserve(&memory, bench_result_type(type), rows);

    if (wants(&s, "spmv")) time_spmv(&s, false);
    if (wants_local(&s, "spmv-small")) time_spmv(&s, true);
    if (wants_local(&s, "spmv-borrowed")) time_borrowed_spmv(&s, "spmv-borrowed", s.product.a);
    if (wants_local(&s, "spmv-sell") && suits_sliced_ell(s.csr)) time_sliced_ell_spmv(&s);
    if (wants(&s, "spmv-i64")) time_wide_spmv(&s);
    if (wants(&s, "spmv-mixed") && type != SHARD_F32) (narrow ? time_other_result : time_mixed_spmv)(&s);
    if (wants(&s, "spmv-transposed") && matrix->suits_cg) time_transposed_spmv(&s, "spmv-transposed", false);
    if (wants_local(&s, "spmv-transposed-borrowed") && matrix->suits_cg)
        time_transposed_spmv(&s, "spmv-transposed-borrowed", true);
    if (wants_local(&s, "spmm-columns") && !narrow) time_spmm(&s, "spmm-columns", SHARD_COLUMN_MAJOR);
    if (wants_local(&s, "spmm-rows") && !narrow) time_spmm(&s, "spmm-rows", SHARD_ROW_MAJOR);
    if (matrix->has_diagonal && !narrow) time_solves(&s);
    if (wants(&s, "prune") && !narrow) time_filter(&s, "prune", BENCH_PRUNE);
    if (wants(&s, "extract")) time_filter(&s, "extract", BENCH_EXTRACT);
    if (wants(&s, "new-values") && !narrow) time_new_values(&s);

    bench_release(&memory);
    free(s.x.data);
}
