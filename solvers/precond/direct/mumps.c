/* A sparse LU by MUMPS, or LDL^T of a symmetric matrix, on the host and in double precision. The Krylov method around
 * it is its iterative refinement.
 *
 * A matrix within the matching limit reaches MUMPS through the first rank, since only then does MUMPS match it; without
 * that, a weak diagonal can multiply the work a thousandfold. A small one is also factorised by that rank alone, which
 * is quicker, and repeats bit for bit. Vectors always pass through it. */
#include "direct.h"
#include "exclusive.h"

#include <stdlib.h>
#include <string.h>

const bool shard_has_direct = true;

enum { START = -1, END = -2, ANALYSE = 1, FACTORISE = 2, SOLVE = 3 };

/* Among MUMPS's error codes, which are small and negative. */
enum { NO_TURN = -1000 };

static void call_mumps(void *argument) {
    shard_direct *self = argument;
    if (self->wide == SHARD_C64) zmumps_c(&self->mumps.with_complex);
    else dmumps_c(&self->mumps.real);
}

/* Ranks that take no part in MUMPS return 0. */
static int run(shard_direct *self, int job) {
    if (!self->started) return 0;
    if (shard_exclusive_begin(self->mpi) != SHARD_OK) return NO_TURN;
    self->mumps.real.job = job;
    shard_call_on_stack(&self->stack, call_mumps, self);
    shard_exclusive_end();
    return self->mumps.real.INFOG(1);
}

static shard_status status_of(const shard_direct *self, int code) {
    if (code >= 0) return SHARD_OK;
    if (code == NO_TURN) return SHARD_FAIL(SHARD_ERR_MPI, "MPI failed while the ranks waited for MUMPS");
    if (code == -6 || code == -10) return SHARD_FAIL(SHARD_ERR_SINGULAR, "MUMPS found the matrix singular");
    if (code == -5 || code == -7 || code == -13) return SHARD_FAIL(SHARD_ERR_MEMORY, "MUMPS ran out of host memory");
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "MUMPS failed with error %d, detail %d", code,
                      (int)self->mumps.real.INFOG(2));
}

/* For a set-up that does not fit. The message stays. */
static shard_status excuse(const shard_precond_request *request, shard_status status) {
    return status == SHARD_ERR_MEMORY && request->optional ? SHARD_ERR_UNSUPPORTED : status;
}

static void convert(int64_t count, shard_type from, const void *in, shard_type to, void *out) {
    for (int64_t i = 0; i < count; i++) shard_set_value(to, out, i, shard_value_at(from, in, i));
}

static shard_status apply(shard_linop *base, shard_status status, const void *x, void *y) {
    shard_direct *self = (shard_direct *)base;
    const shard_dist_matrix *a = self->matrix;
    if (!a) return status;
    shard_comm *comm = a->comm;
    const int count = (int)a->rows->count;
    MPI_Datatype element = self->wide == SHARD_C64 ? MPI_C_DOUBLE_COMPLEX : MPI_DOUBLE;
    if (status == SHARD_OK)
        status = shard_copy_out(comm->device, SHARD_MEMORY_HOST, self->staged.data, x, self->staged.bytes);
    SHARD_CHECK(shard_agree(comm, status));
    convert(count, a->type, self->staged.data, self->wide, self->part);
    status = shard_mpi(
        MPI_Gatherv(self->part, count, element, self->whole, self->counts, self->starts, element, 0, comm->mpi));
    SHARD_CHECK(shard_agree(comm, status));
    SHARD_CHECK(shard_agree(comm, status_of(self, run(self, SOLVE))));
    SHARD_CHECK(shard_mpi(
        MPI_Scatterv(self->whole, self->counts, self->starts, element, self->part, count, element, 0, comm->mpi)));
    convert(count, self->wide, self->part, a->type, self->staged.data);
    return shard_copy_in(comm->device, y, SHARD_MEMORY_HOST, self->staged.data, self->staged.bytes);
}

static shard_status allocate_vectors(shard_direct *self) {
    const shard_layout *layout = self->matrix->rows;
    const shard_comm *comm = layout->comm;
    const size_t bytes = shard_type_size(self->wide);
    SHARD_CHECK(shard_host_alloc(layout->count, bytes, (void *)&self->part));
    SHARD_CHECK(shard_host_alloc(comm->rank == 0 ? layout->global : 0, bytes, (void *)&self->whole));
    SHARD_CHECK(SHARD_HOST_ALLOC(self->counts, comm->size));
    SHARD_CHECK(SHARD_HOST_ALLOC(self->starts, comm->size));
    for (int rank = 0; rank < comm->size; rank++) {
        self->starts[rank] = (int)layout->starts[rank];
        self->counts[rank] = (int)(layout->starts[rank + 1] - layout->starts[rank]);
    }
    return shard_buffer_alloc_in(comm->device, SHARD_SPACE_PINNED, layout->count, shard_type_size(self->matrix->type),
                                 &self->staged);
}

/* Collective. Forgets the analysis and the entries. */
static void stop(shard_direct *self) {
    run(self, END);
    free(self->rows);
    free(self->columns);
    free(self->values);
    free(self->places);
    self->rows = self->columns = self->places = NULL;
    self->values = NULL;
    self->started = false;
    self->growth = 0;
    memset(&self->mumps, 0, sizeof self->mumps);
}

static void release(shard_preconditioner *base) {
    shard_direct *self = (shard_direct *)base;
    if (!self->matrix) return;
    stop(self);
    shard_stack_free(&self->stack);
    if (self->mpi != MPI_COMM_NULL) MPI_Comm_free(&self->mpi);
    free(self->part);
    free(self->whole);
    free(self->counts);
    free(self->starts);
    shard_buffer_free(&self->staged);
}

/* Collective. */
static shard_status start(shard_direct *self) {
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    self->started = shard_takes_part(self);
    self->unpivoted = self->pivoting.may_be_definite;
    mumps->par = 1;
    mumps->sym = self->pivoting.symmetric ? 2 : 0;
    mumps->comm_fortran = (MUMPS_INT)MPI_Comm_c2f(self->mpi);
    const int code = run(self, START);
    self->started &= code >= 0;
    const bool matches = self->gathered && !self->pivoting.may_be_definite;
    mumps->ICNTL(1) = mumps->ICNTL(2) = mumps->ICNTL(3) = mumps->ICNTL(4) = 0; /* no output */
    mumps->ICNTL(6) = matches ? 5 : 0;                                         /* the maximum-product matching */
    mumps->ICNTL(13) = 1;                      /* no ScaLAPACK, which would hide zero pivots */
    mumps->ICNTL(14) = 0;                      /* estimate the memory with nothing extra */
    mumps->ICNTL(18) = self->gathered ? 0 : 3; /* where the entries are */
    mumps->ICNTL(24) = 1;                      /* count zero pivots, and go on */
    mumps->n = (MUMPS_INT)self->matrix->rows->global;
    mumps->rhs = self->whole;
    return shard_agree(self->matrix->comm, status_of(self, code));
}

/* Collective. Hands MUMPS the values. It starts again if they need another kind of analysis, and says so. */
static shard_status load(shard_direct *self, bool *anew) {
    const shard_dist_matrix *a = self->matrix;
    shard_matrix_rows whole = {0}, own = {0};
    shard_pivoting now = {0};
    int block_size = 1;
    shard_status status = shard_read_whole(a, &whole);
    if (status == SHARD_OK && a->comm->rank == 0) status = shard_find_pivoting(&whole.view, &now);
    SHARD_TRY(shard_allreduce(a->comm, status, &now, sizeof now, MPI_UINT8_T, MPI_BOR));
    const bool outgrown = !*anew && ((self->pivoting.symmetric && !now.symmetric) ||
                                     (now.needs_matching && !self->pivoting.needs_matching));
    self->unpivoted &= now.may_be_definite;
    *anew |= outgrown;
    if (outgrown) {
        stop(self);
        SHARD_TRY(shard_require_room_to_analyse(self));
    }
    if (*anew) {
        self->pivoting = now;
        SHARD_TRY(start(self));
        SHARD_TRY(shard_dist_block_size(self->base.matrix, &block_size));
        if (a->comm->rank == 0) status = shard_choose_elimination(self, &whole.view, block_size);
    }
    if (status == SHARD_OK && !self->gathered) status = shard_read_own_rows(a, &own);
    if (status == SHARD_OK)
        status = self->gathered ? shard_list_entries(self, &whole.view, 0)
                                : shard_list_entries(self, &own.view, a->rows->first);
    status = shard_agree(a->comm, status);
done:
    shard_matrix_rows_free(&whole);
    shard_matrix_rows_free(&own);
    return status;
}

/* Collective. A matrix that is singular by its pattern stops MUMPS's own matching, but may still fit b. */
static shard_status analyse(shard_direct *self) {
    shard_comm *comm = self->matrix->comm;
    SHARD_CHECK(shard_agree(comm, shard_stack_create(shard_recursion_bytes(self), &self->stack)));
    int code = run(self, ANALYSE);
    if (code == -6) {
        self->mumps.real.ICNTL(6) = 0;
        code = run(self, ANALYSE);
    }
    shard_stack_free(&self->stack);
    return shard_agree(comm, status_of(self, code));
}

/* Collective. Pivoting can need more workspace than the analysis foresaw. Returns MUMPS's code in `code`. */
static shard_status run_factorisation(shard_direct *self, int *code) {
    enum { USUAL_EXTRA_PERCENT = 50, MOST_TRIES = 8 };
    shard_comm *comm = self->matrix->comm;
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    mumps->CNTL(1) = self->unpivoted ? 0 : 0.01;                  /* the threshold for pivots */
    mumps->ICNTL(8) = self->unpivoted && self->gathered ? 1 : 77; /* scale by the diagonal, or as MUMPS sees fit */
    for (int try = 0, extra = USUAL_EXTRA_PERCENT; try < MOST_TRIES; try++, extra *= 3) {
        SHARD_CHECK(shard_require_room_to_factorise(self, 1 + extra / 100.0));
        mumps->ICNTL(14) = extra;
        *code = run(self, FACTORISE);
        SHARD_CHECK(shard_allreduce(comm, SHARD_OK, code, 1, MPI_INT, MPI_MIN));
        self->growth = *code >= 0 ? 1 + extra / 100.0 : 0;
        if (*code != -8 && *code != -9 && *code != -17 && *code != -20) break;
        SHARD_LOG_ONCE(comm, SHARD_LOG_INFO, "direct: %d %% of extra workspace was not enough", extra);
    }
    return SHARD_OK;
}

/* Collective. Without pivoting it is Cholesky's factorisation, which stands only if all pivots have one sign. Each
 * known null vector leaves one that is rounding. */
static shard_status factorise(shard_direct *self, int null_space) {
    shard_comm *comm = self->matrix->comm;
    const DMUMPS_STRUC_C *mumps = &self->mumps.real;
    int code = 0;
    SHARD_CHECK(run_factorisation(self, &code));
    if (self->unpivoted) {
        const MUMPS_INT negative = mumps->INFOG(12);
        const bool one_sign = mumps->INFOG(28) == 0 && (negative <= null_space || mumps->n - negative <= null_space);
        self->unpivoted = code != -10 && (code < 0 || one_sign);
        SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &self->unpivoted, 1, MPI_C_BOOL, MPI_LAND));
        if (!self->unpivoted) SHARD_CHECK(run_factorisation(self, &code));
    }
    self->base.singular = mumps->INFOG(28) > 0;
    return shard_allreduce(comm, status_of(self, code), &self->base.singular, 1, MPI_C_BOOL, MPI_LOR);
}

/* Collective. */
static shard_status require_few_operations(const shard_direct *self, double most) {
    double operations = self->mumps.real.rinfog[0];
    SHARD_CHECK(shard_allreduce(self->matrix->comm, SHARD_OK, &operations, 1, MPI_DOUBLE, MPI_MAX));
    if (most > 0 && operations * (self->wide == SHARD_C64 ? 4 : 1) > most)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "its %.2g operations are more than was foreseen", operations);
    SHARD_LOG_ONCE(self->matrix->comm, SHARD_LOG_PROGRESS, "direct: factorising, with about %.2g operations in %d MB",
                   operations, (int)self->mumps.real.INFOG(17));
    return SHARD_OK;
}

/* Collective. On a singular matrix that b fits, CG may be slow but is sure, and factors full of rounding are neither.
 */
static shard_status factorise_unless_singular(shard_direct *self, int null_space) {
    self->mumps.real.CNTL(3) = 1e-14; /* a smaller pivot counts as zero, in the scaled matrix */
    const shard_status status = factorise(self, null_space);
    self->mumps.real.CNTL(3) = 0;
    int zeros = self->mumps.real.INFOG(28);
    SHARD_CHECK(shard_allreduce(self->matrix->comm, status, &zeros, 1, MPI_INT, MPI_MAX));
    return zeros <= null_space ? SHARD_OK : SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%d pivots are all but zero", zeros);
}

static shard_status take_values(shard_direct *self, const shard_precond_request *request, bool anew) {
    if (!anew) SHARD_CHECK(shard_require_room_to_load(self));
    SHARD_CHECK(load(self, &anew));
    if (anew) SHARD_CHECK(analyse(self));
    if (anew) SHARD_CHECK(require_few_operations(self, request->most_operations));
    return (request->most_operations > 0 ? factorise_unless_singular : factorise)(self, request->null_space);
}

static shard_status refresh(shard_preconditioner *base, const shard_precond_request *request) {
    shard_direct *self = (shard_direct *)base;
    return self->matrix ? excuse(request, take_values(self, request, false)) : SHARD_OK;
}

static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    const shard_dist_matrix *a = request->matrix;
    shard_direct *self = (shard_direct *)base;
    if (a->rows->global == 0) return SHARD_OK;
    if (a->rows->global > INT32_MAX)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "a direct solve takes fewer than 2^31 rows, got %lld",
                          (long long)a->rows->global);
    self->matrix = a;
    self->mpi = MPI_COMM_NULL;
    self->wide = shard_is_complex(a->type) ? SHARD_C64 : SHARD_F64;
    self->alone = a->comm->size == 1 || a->entries <= request->options->serial_direct_limit;
    self->gathered = self->alone || a->entries <= request->options->matching_limit;
    SHARD_CHECK(excuse(request, shard_require_room_to_analyse(self)));
    SHARD_CHECK(shard_agree(a->comm, allocate_vectors(self)));
    /* Even a rank that works alone gets a communicator, since other threads may be using MPI_COMM_SELF. */
    const int colour = shard_takes_part(self) ? 0 : MPI_UNDEFINED;
    SHARD_CHECK(shard_agree(a->comm, shard_mpi(MPI_Comm_split(a->comm->mpi, colour, 0, &self->mpi))));
    return excuse(request, take_values(self, request, true));
}

const shard_precond_kind shard_direct_kind = {.name = "direct",
                                              .traits = SHARD_LINEAR | SHARD_DEFINITE | SHARD_COMMUNICATES |
                                                        SHARD_NEAR_INVERSE,
                                              .bytes = sizeof(shard_direct),
                                              .build = build,
                                              .refresh = refresh,
                                              .apply = apply,
                                              .release = release};
