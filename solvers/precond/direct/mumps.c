/* A sparse LU by MUMPS, on the host and in double precision. The Krylov method around it is its iterative refinement.
 *
 * A matrix within the matching limit reaches MUMPS through the first rank, since only then does MUMPS match it; without
 * that, a weak diagonal can multiply the work a thousandfold. A small one is also factorised by that rank alone, which
 * is quicker, and repeats bit for bit. Vectors always pass through it. */
#include "blas_buffer.h"
#include "deep_stack.h"
#include "exclusive.h"
#include "solvers/precond/preconditioner.h"
#include "solvers/precond/subdomain.h"

#include <dmumps_c.h>
#include <stdlib.h>
#include <zmumps_c.h>

const bool shard_has_direct = true;

/* MUMPS numbers its controls and results from 1. */
#define ICNTL(number) icntl[(number) - 1]
#define INFO(number) info[(number) - 1]
#define INFOG(number) infog[(number) - 1]

enum { START = -1, END = -2, ANALYSE = 1, FACTORISE = 2, SOLVE = 3 };

/* Among MUMPS's error codes, which are small and negative. */
enum { NO_TURN = -1000 };

/* The two differ only in what their value pointers point to, so `real` serves to read and write both. */
typedef union {
    DMUMPS_STRUC_C real;
    ZMUMPS_STRUC_C with_complex;
} instance;
_Static_assert(sizeof(DMUMPS_STRUC_C) == sizeof(ZMUMPS_STRUC_C), "MUMPS's structs must have one layout");

typedef struct {
    shard_preconditioner base;
    const shard_dist_matrix *matrix; /* NULL if it has no rows */
    shard_type wide;                 /* f64 or c64 */
    bool gathered, alone, started;
    double growth;     /* of the workspace that holds the factors, over the estimate; 0 while there are none */
    MPI_Comm mpi;      /* of the ranks that take part in MUMPS, and null on the others */
    shard_stack stack; /* during the analysis */
    instance mumps;
    MUMPS_INT *rows, *columns;
    void *values;
    void *part, *whole;   /* a vector's share on this rank, and all of it on the first; both `wide` */
    shard_buffer staged;  /* pinned: that share in the matrix's type */
    int *counts, *starts; /* of the ranks' shares */
} direct_precond;

static void call_mumps(void *argument) {
    direct_precond *self = argument;
    if (self->wide == SHARD_C64) zmumps_c(&self->mumps.with_complex);
    else dmumps_c(&self->mumps.real);
}

/* Ranks that take no part in MUMPS return 0. */
static int run(direct_precond *self, int job) {
    if (!self->started) return 0;
    if (shard_exclusive_begin(self->mpi) != SHARD_OK) return NO_TURN;
    self->mumps.real.job = job;
    shard_call_on_stack(&self->stack, call_mumps, self);
    shard_exclusive_end();
    return self->mumps.real.INFOG(1);
}

static shard_status status_of(const direct_precond *self, int code) {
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
    direct_precond *self = (direct_precond *)base;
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

/* MUMPS refuses a matrix with no entries, so an empty row gets a zero on its diagonal. */
static shard_status list_entries(direct_precond *self, const shard_host_rows *rows, int64_t first) {
    const int64_t stored = rows->offsets[rows->rows], room = stored + rows->rows;
    int64_t entries = stored;
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    if (!self->rows) SHARD_CHECK(SHARD_HOST_ALLOC(self->rows, room));
    if (!self->columns) SHARD_CHECK(SHARD_HOST_ALLOC(self->columns, room));
    if (!self->values) SHARD_CHECK(shard_host_alloc(room, shard_type_size(self->wide), (void *)&self->values));
    convert(stored, self->matrix->type, rows->values, self->wide, self->values);
    for (int64_t i = 0; i < rows->rows; i++) {
        const MUMPS_INT row = (MUMPS_INT)(first + i + 1);
        if (rows->offsets[i] == rows->offsets[i + 1]) {
            self->rows[entries] = self->columns[entries] = row;
            entries++;
        }
        for (int64_t k = rows->offsets[i]; k < rows->offsets[i + 1]; k++) {
            self->rows[k] = row;
            self->columns[k] = (MUMPS_INT)(rows->columns[k] + 1);
        }
    }
    mumps->nnz = mumps->nnz_loc = entries;
    mumps->irn = mumps->irn_loc = self->rows;
    mumps->jcn = mumps->jcn_loc = self->columns;
    mumps->a = mumps->a_loc = self->values;
    return SHARD_OK;
}

static bool entries_travel(const direct_precond *self) { return self->gathered && self->matrix->comm->size > 1; }

/* Collective. */
static shard_status load_matrix(direct_precond *self) {
    const shard_dist_matrix *a = self->matrix;
    shard_host_rows mine = {0}, all = {0};
    shard_status status = shard_dist_host_rows(a, &mine);
    const bool travel = entries_travel(self);
    if (travel) status = shard_gather_rows(a, status, &mine, &all);
    if (status == SHARD_OK) status = list_entries(self, travel ? &all : &mine, travel ? 0 : a->rows->first);
    shard_host_rows_free(&mine);
    shard_host_rows_free(&all);
    return shard_agree(a->comm, status);
}

/* Collective. Refuses a step for which the rank needs `bytes` more, unless they fit with room to spare. MUMPS reports
 * most allocations that fail, but MPI, the Fortran library and the stack end the process. */
static shard_status require_room(const direct_precond *self, double bytes, double unfilled) {
    enum { SPARE_BYTES = 16 << 20 };
    shard_comm *comm = self->matrix->comm;
    double load = 0;
    SHARD_CHECK(shard_host_load(comm, bytes, unfilled + SPARE_BYTES, &load));
    if (load <= 0.9) return SHARD_OK;
    bytes += unfilled + SPARE_BYTES;
    SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &bytes, 1, MPI_DOUBLE, MPI_SUM));
    return SHARD_FAIL(SHARD_ERR_MEMORY,
                      "a direct solve needs about %.0f MB in all, and %.0f %% of the memory that a node has free or "
                      "that a rank may take",
                      bytes / 1e6, 100 * load);
}

static bool takes_part(const direct_precond *self) { return !self->alone || self->matrix->comm->rank == 0; }

static double blas_bytes(const direct_precond *self) { return takes_part(self) ? (double)shard_blas_buffer_due() : 0; }

/* To share work among ranks, the first one recurses down the elimination tree, which may be as deep as there are rows.
 */
static size_t recursion_bytes(const direct_precond *self) {
    enum { BYTES_A_LEVEL = 512 };
    const shard_dist_matrix *a = self->matrix;
    return self->alone || a->comm->rank > 0 ? 0 : BYTES_A_LEVEL * (size_t)a->rows->global;
}

/* Of the copies that load_matrix() makes of the entries, and frees again. */
static double loading_bytes(const direct_precond *self) {
    const shard_dist_matrix *a = self->matrix;
    const int64_t sent = entries_travel(self) ? a->local_entries : 0;
    const int64_t received = entries_travel(self) && a->comm->rank == 0 ? a->entries : 0;
    const size_t entry_bytes = sizeof(int64_t) + shard_type_size(a->type);
    return (double)entry_bytes * (double)(a->local_entries + 2 * sent + 2 * received);
}

/* Collective. MUMPS has no estimate yet. It analyses the whole pattern on the first rank. */
static shard_status require_room_to_analyse(const direct_precond *self) {
    enum { BYTES_AN_ENTRY = 32, BYTES_A_ROW = 200 };
    const shard_dist_matrix *a = self->matrix;
    const bool first = a->comm->rank == 0;
    const int64_t listed = !self->gathered ? a->local_entries : first ? a->entries : 0;
    const double list = (double)listed * (double)(2 * sizeof(MUMPS_INT) + shard_type_size(self->wide));
    const double analysis = (first ? BYTES_AN_ENTRY * (double)a->entries : 0) +
                            (takes_part(self) ? BYTES_A_ROW * (double)a->rows->global : 0);
    const double stack = (double)shard_stack_bytes(recursion_bytes(self));
    return require_room(self, list + fmax(loading_bytes(self), analysis), fmax(blas_bytes(self), stack));
}

/* Collective. The first factors are of no use without room for MUMPS's solves and for the shortest basis of GMRES.
 * Later ones take the place of those before. */
static shard_status require_room_to_factorise(const direct_precond *self, double growth) {
    enum { SOLVE_VECTORS = 4, KRYLOV_VECTORS = 24 };
    const shard_dist_matrix *a = self->matrix;
    const DMUMPS_STRUC_C *mumps = &self->mumps.real;
    const double value_bytes = (double)shard_type_size(self->wide);
    double bytes = self->growth > 0 ? 0 : KRYLOV_VECTORS * value_bytes * (double)a->rows->count;
    if (self->started) {
        const double workspace = value_bytes * (mumps->INFO(8) < 0 ? -1e6 * mumps->INFO(8) : mumps->INFO(8));
        bytes += fmax(0, growth * 1e6 * mumps->INFO(15) - self->growth * workspace);
        bytes += SOLVE_VECTORS * value_bytes * (double)a->rows->global;
    }
    SHARD_CHECK(require_room(self, bytes, blas_bytes(self)));
    /* Only now, since the buffer is never given back, and another method may need its room. */
    return shard_agree(a->comm, self->started ? shard_claim_blas_buffer() : SHARD_OK);
}

/* Collective. Pivoting can need more workspace than the analysis foresaw. */
static shard_status factorise(direct_precond *self) {
    enum { USUAL_EXTRA_PERCENT = 50, MOST_TRIES = 8 };
    shard_comm *comm = self->matrix->comm;
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    int code = 0;
    for (int try = 0, extra = USUAL_EXTRA_PERCENT; try < MOST_TRIES; try++, extra *= 3) {
        SHARD_CHECK(require_room_to_factorise(self, 1 + extra / 100.0));
        mumps->ICNTL(14) = extra;
        code = run(self, FACTORISE);
        SHARD_CHECK(shard_allreduce(comm, SHARD_OK, &code, 1, MPI_INT, MPI_MIN));
        self->growth = code >= 0 ? 1 + extra / 100.0 : 0;
        if (code != -8 && code != -9 && code != -17 && code != -20) break;
        SHARD_LOG_ONCE(comm, SHARD_LOG_INFO, "direct: %d %% of extra workspace was not enough", extra);
    }
    self->base.singular = mumps->INFOG(28) > 0;
    return shard_allreduce(comm, status_of(self, code), &self->base.singular, 1, MPI_C_BOOL, MPI_LOR);
}

static shard_status refresh(shard_preconditioner *base, const shard_precond_request *request) {
    direct_precond *self = (direct_precond *)base;
    if (!self->matrix) return SHARD_OK;
    SHARD_CHECK(excuse(request, require_room(self, loading_bytes(self), 0)));
    SHARD_CHECK(load_matrix(self));
    return excuse(request, factorise(self));
}

static void release(shard_preconditioner *base) {
    direct_precond *self = (direct_precond *)base;
    if (!self->matrix) return;
    run(self, END);
    shard_stack_free(&self->stack);
    if (self->mpi != MPI_COMM_NULL) MPI_Comm_free(&self->mpi);
    free(self->rows);
    free(self->columns);
    free(self->values);
    free(self->part);
    free(self->whole);
    free(self->counts);
    free(self->starts);
    shard_buffer_free(&self->staged);
}

static shard_status allocate_vectors(direct_precond *self) {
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

/* Collective. Even a rank that works alone gets a communicator, since other threads may be using MPI_COMM_SELF. */
static shard_status start(direct_precond *self) {
    const shard_comm *comm = self->matrix->comm;
    DMUMPS_STRUC_C *mumps = &self->mumps.real;
    SHARD_CHECK(shard_mpi(MPI_Comm_split(comm->mpi, takes_part(self) ? 0 : MPI_UNDEFINED, 0, &self->mpi)));
    self->started = takes_part(self);
    mumps->par = 1;
    mumps->comm_fortran = (MUMPS_INT)MPI_Comm_c2f(self->mpi);
    const int code = run(self, START);
    self->started &= code >= 0;
    mumps->ICNTL(1) = mumps->ICNTL(2) = mumps->ICNTL(3) = mumps->ICNTL(4) = 0; /* no output */
    mumps->ICNTL(6) = self->gathered ? 5 : 0;                                  /* the maximum-product matching */
    mumps->ICNTL(7) = 6;                       /* minimum degree, which repeats and copes with dense rows */
    mumps->ICNTL(13) = 1;                      /* no ScaLAPACK, which would hide zero pivots */
    mumps->ICNTL(14) = 0;                      /* estimate the memory with nothing extra */
    mumps->ICNTL(18) = self->gathered ? 0 : 3; /* where the entries are */
    mumps->ICNTL(24) = 1;                      /* count zero pivots, and go on */
    mumps->n = (MUMPS_INT)self->matrix->rows->global;
    mumps->rhs = self->whole;
    return status_of(self, code);
}

/* Collective. A matrix that is singular by its pattern stops MUMPS's own matching, but may still fit b. */
static shard_status analyse(direct_precond *self) {
    shard_comm *comm = self->matrix->comm;
    SHARD_CHECK(shard_agree(comm, shard_stack_create(recursion_bytes(self), &self->stack)));
    int code = run(self, ANALYSE);
    if (code == -6) {
        self->mumps.real.ICNTL(6) = 0;
        code = run(self, ANALYSE);
    }
    shard_stack_free(&self->stack);
    return shard_agree(comm, status_of(self, code));
}

static shard_status build(shard_preconditioner *base, const shard_precond_request *request) {
    const shard_dist_matrix *a = request->matrix;
    direct_precond *self = (direct_precond *)base;
    if (a->rows->global == 0) return SHARD_OK;
    if (a->rows->global > INT32_MAX)
        return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "a direct solve takes fewer than 2^31 rows, got %lld",
                          (long long)a->rows->global);
    self->matrix = a;
    self->mpi = MPI_COMM_NULL;
    self->wide = shard_is_complex(a->type) ? SHARD_C64 : SHARD_F64;
    self->alone = a->comm->size == 1 || a->entries <= request->options->serial_direct_limit;
    self->gathered = self->alone || a->entries <= request->options->matching_limit;
    SHARD_CHECK(excuse(request, require_room_to_analyse(self)));
    SHARD_CHECK(shard_agree(a->comm, allocate_vectors(self)));
    SHARD_CHECK(excuse(request, shard_agree(a->comm, start(self))));
    SHARD_CHECK(load_matrix(self));
    SHARD_CHECK(excuse(request, analyse(self)));
    SHARD_LOG_ONCE(a->comm, SHARD_LOG_PROGRESS, "direct: factorising, with about %.2g operations in %d MB",
                   self->mumps.real.rinfog[0], (int)self->mumps.real.INFOG(17));
    return excuse(request, factorise(self));
}

const shard_precond_kind shard_direct_kind = {.name = "direct",
                                              .traits = SHARD_LINEAR | SHARD_DEFINITE | SHARD_COMMUNICATES |
                                                        SHARD_NEAR_INVERSE,
                                              .bytes = sizeof(direct_precond),
                                              .build = build,
                                              .refresh = refresh,
                                              .apply = apply,
                                              .release = release};
