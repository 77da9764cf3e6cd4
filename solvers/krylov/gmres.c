/* GMRES, preconditioned on the right, with two sums a step. Classical Gram-Schmidt runs once, or twice in a cautious
 * inner solve. Each step leaves a column of the Hessenberg matrix in back-end memory, and the host rotates the new
 * columns when it looks. x is formed only at the end, from the columns that count, so GMRES needs no stop flag. */
#include "krylov.h"

#include <complex.h>
#include <stdlib.h>

/* The scalars of one step. Two rounds of projections follow them, each ending with the projected vector's square. */
enum { NORM = SHARD_STOP_SCALAR + 1, INVERSE_NORM, SQUARE_NORM, PROJECTIONS };

struct shard_arnoldi {
    int restart;
    bool flexible;
    shard_vectors basis;   /* restart + 1 vectors, and then the preconditioned ones or a single spare */
    int64_t record_length; /* a ring of SHARD_CHECK_PERIOD records holds the steps between two looks */
    shard_buffer records, on_host;
    int columns;              /* rotated so far */
    double complex *triangle; /* by columns, packed */
    double complex *cosines, *rhs;
    double *sines;
};

static shard_status allocate(const shard_system *system, shard_arnoldi *arnoldi) {
    shard_device *device = system->device;
    const int restart = arnoldi->restart;
    arnoldi->record_length = PROJECTIONS + 2 * (restart + 1);
    const int64_t scalars = SHARD_CHECK_PERIOD * arnoldi->record_length;
    SHARD_CHECK(shard_vectors_reserve(system->layout, system->type, restart + 1 + (arnoldi->flexible ? restart : 1),
                                      &arnoldi->basis));
    SHARD_CHECK(shard_buffer_alloc(device, scalars, sizeof(shard_scalar), &arnoldi->records));
    SHARD_CHECK(shard_buffer_alloc_in(device, SHARD_SPACE_PINNED, scalars, sizeof(shard_scalar), &arnoldi->on_host));
    SHARD_CHECK(SHARD_HOST_ALLOC(arnoldi->triangle, restart * (restart + 1) / 2));
    SHARD_CHECK(SHARD_HOST_ALLOC(arnoldi->cosines, restart));
    SHARD_CHECK(SHARD_HOST_ALLOC(arnoldi->sines, restart));
    SHARD_CHECK(SHARD_HOST_ALLOC(arnoldi->rhs, restart + 1));
    return device->kernels.runtime.fill(device, arnoldi->records.data, 0, arnoldi->records.bytes);
}

shard_status shard_arnoldi_create(const shard_system *system, int restart, bool flexible, shard_arnoldi **out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    (*out)->restart = restart;
    (*out)->flexible = flexible;
    const shard_status status = allocate(system, *out);
    if (status == SHARD_OK) return SHARD_OK;
    shard_arnoldi_destroy(*out);
    *out = NULL;
    return SHARD_FAIL(status, "GMRES with a restart length of %d: %s", restart, shard_last_error());
}

void shard_arnoldi_destroy(shard_arnoldi *arnoldi) {
    if (!arnoldi) return;
    shard_vectors_free(&arnoldi->basis);
    shard_buffer_free(&arnoldi->records);
    shard_buffer_free(&arnoldi->on_host);
    free(arnoldi->triangle);
    free(arnoldi->cosines);
    free(arnoldi->sines);
    free(arnoldi->rhs);
    free(arnoldi);
}

int shard_arnoldi_restart(const shard_arnoldi *arnoldi) { return arnoldi ? arnoldi->restart : 0; }

bool shard_arnoldi_is_flexible(const shard_arnoldi *arnoldi) { return arnoldi && arnoldi->flexible; }

static shard_scalar *record_in(const shard_arnoldi *arnoldi, const shard_buffer *ring, int64_t step) {
    return (shard_scalar *)ring->data + step % SHARD_CHECK_PERIOD * arnoldi->record_length;
}

static int second_round(int column) { return PROJECTIONS + column + 2; }

static void start(shard_krylov *krylov, shard_pass *pass) {
    shard_arnoldi *arnoldi = krylov->arnoldi;
    arnoldi->columns = 0;
    arnoldi->rhs[0] = krylov->scale * krylov->norm;
    if (krylov->step_limit > arnoldi->restart) krylov->step_limit = arnoldi->restart;
    const shard_weight inverse_norm = shard_constant(1 / (krylov->scale * krylov->norm));
    shard_pass_scale(pass, shard_vector_at(&arnoldi->basis, 0), inverse_norm, krylov->r);
}

/* One round of Gram-Schmidt on the vector after the first `count`. */
static void orthogonalise(shard_krylov *krylov, int count, shard_scalar *projections, shard_scalar *square_norm) {
    shard_system *system = krylov->system;
    shard_basis basis = shard_basis_of(&krylov->arnoldi->basis, system->type, 0, count + 1);
    void *w = shard_vector_at(&krylov->arnoldi->basis, count);
    shard_system_project(system, &basis, w, projections);
    shard_system_sum(system, projections, count + 1);
    basis.count = count;
    shard_system_expand(system, &basis, -1, projections, w, square_norm);
    if (square_norm) shard_system_sum(system, square_norm, 1);
}

static void step(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    const shard_arnoldi *arnoldi = krylov->arnoldi;
    const int j = (int)krylov->queued;
    void *v = shard_vector_at(&arnoldi->basis, j), *w = shard_vector_at(&arnoldi->basis, j + 1);
    void *kept = shard_vector_at(&arnoldi->basis, arnoldi->restart + 1 + (arnoldi->flexible ? j : 0));
    shard_scalar *record = record_in(arnoldi, &arnoldi->records, j);

    shard_pass pass = {0};
    if (j > 0)
        shard_pass_scale(&pass, v, (shard_weight){1, record_in(arnoldi, &arnoldi->records, j - 1) + INVERSE_NORM}, v);
    const void *z = shard_krylov_precondition(krylov, &pass, v, kept, krylov->r);
    if (arnoldi->flexible) shard_pass_copy(&pass, kept, z);
    shard_system_run(system, &pass);
    shard_krylov_multiply(krylov, z, w, NULL, NULL);

    /* The second round takes too little from w to matter to its norm, so it needs no sum of its own for that. */
    orthogonalise(krylov, j + 1, record + PROJECTIONS, krylov->cautious ? NULL : record + SQUARE_NORM);
    if (krylov->cautious) orthogonalise(krylov, j + 1, record + second_round(j), NULL);
    const uint16_t square = (uint16_t)(krylov->cautious ? second_round(j) + j + 1 : SQUARE_NORM);
    /* |w|, and 1 / |w| = |w| / |w|^2 */
    const shard_instruction invert[] = {{SHARD_ROOT, NORM, square, 0}, {SHARD_DIVIDE, INVERSE_NORM, NORM, square}};
    shard_system_calculate(system, record, invert, 2);
}

static double complex complex_of(shard_scalar value) { return value.re + value.im * I; }

/* Adds a step's column to the triangle, and says whether the inner solve can go on. */
static shard_krylov_ending rotate(shard_krylov *krylov, const shard_scalar *record) {
    shard_arnoldi *arnoldi = krylov->arnoldi;
    const int j = arnoldi->columns;
    double complex *column = arnoldi->triangle + j * (j + 1) / 2;
    const double below = record[NORM].re, square = record[PROJECTIONS + j + 1].re;
    const double noise = 4 * shard_epsilon(krylov->system->type) * sqrt(square);
    double unexplained = square - below * below;
    for (int i = 0; i <= j; i++) {
        column[i] = complex_of(record[PROJECTIONS + i]);
        if (krylov->cautious) column[i] += complex_of(record[second_round(j) + i]);
        unexplained -= creal(column[i] * conj(column[i]));
    }
    for (int i = 0; i < j; i++) {
        const double complex upper = column[i], lower = column[i + 1];
        column[i] = conj(arnoldi->cosines[i]) * upper + arnoldi->sines[i] * lower;
        column[i + 1] = arnoldi->cosines[i] * lower - arnoldi->sines[i] * upper;
    }
    const double pivot = hypot(cabs(column[j]), below);
    if (!(pivot > noise && pivot <= DBL_MAX)) return SHARD_KRYLOV_BREAKDOWN;
    arnoldi->cosines[j] = column[j] / pivot;
    arnoldi->sines[j] = below / pivot;
    column[j] = pivot;
    arnoldi->rhs[j + 1] = -arnoldi->sines[j] * arnoldi->rhs[j];
    arnoldi->rhs[j] *= conj(arnoldi->cosines[j]);
    arnoldi->columns++;
    krylov->estimate *= arnoldi->sines[j];

    if (krylov->estimate <= krylov->target) return SHARD_KRYLOV_REACHED;
    /* The squares add up only while the basis is orthogonal. */
    const bool skewed = !krylov->cautious && fabs(unexplained) > 0.25 * below * below;
    return skewed || below <= noise ? SHARD_KRYLOV_RESTART : SHARD_KRYLOV_RUNNING;
}

static void check(shard_krylov *krylov) {
    const shard_arnoldi *arnoldi = krylov->arnoldi;
    const int64_t first = krylov->steps;
    shard_system_read(krylov->system, record_in(arnoldi, &arnoldi->on_host, first),
                      record_in(arnoldi, &arnoldi->records, first), (krylov->queued - first) * arnoldi->record_length);
    while (!krylov->system->failed && krylov->steps < krylov->queued && krylov->ending == SHARD_KRYLOV_RUNNING)
        krylov->ending = rotate(krylov, record_in(arnoldi, &arnoldi->on_host, krylov->steps++));
}

static void finish(shard_krylov *krylov) {
    shard_system *system = krylov->system;
    shard_device *device = system->device;
    const shard_arnoldi *arnoldi = krylov->arnoldi;
    const int count = arnoldi->columns;
    if (count == 0) return;
    shard_scalar *y = record_in(arnoldi, &arnoldi->on_host, 0);
    shard_scalar *weights = record_in(arnoldi, &arnoldi->records, 0) + PROJECTIONS;
    for (int j = count - 1; j >= 0; j--) {
        const double complex *column = arnoldi->triangle + j * (j + 1) / 2;
        const double complex solved = arnoldi->rhs[j] / creal(column[j]);
        for (int i = 0; i < j; i++) arnoldi->rhs[i] -= column[i] * solved;
        y[j] = shard_scalar_of(creal(solved), cimag(solved));
    }
    shard_system_note(system, shard_copy_async(device, SHARD_COPY_UP, weights, y, (size_t)count * sizeof *y));

    const shard_basis basis =
        shard_basis_of(&arnoldi->basis, system->type, arnoldi->flexible ? arnoldi->restart + 1 : 0, count);
    shard_system_expand(system, &basis, 1, weights, krylov->x, NULL);
    if (arnoldi->flexible) return;
    shard_pass pass = {0};
    void *spare = shard_vector_at(&arnoldi->basis, 0);
    shard_pass_copy(&pass, krylov->x, shard_krylov_precondition(krylov, &pass, krylov->x, spare, krylov->r));
    shard_system_run(system, &pass);
}

static int form(const shard_krylov *krylov) {
    (void)krylov;
    return -1;
}

const shard_krylov_method shard_gmres = {
    .name = "gmres", .weighs = true, .start = start, .step = step, .form = form, .check = check, .finish = finish};
