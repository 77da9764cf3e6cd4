/* The memory that each step of a direct solve needs. */
#include "direct.h"

/* Collective. Refuses a step for which the rank needs `bytes` more, unless they fit with room to spare. MUMPS reports
 * most allocations that fail, but MPI, the Fortran library and the stack end the process. */
static shard_status require_room(const shard_direct *self, double bytes, double unfilled) {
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

static double blas_bytes(const shard_direct *self) {
    return shard_takes_part(self) ? (double)shard_blas_buffer_due() : 0;
}

/* To share work among ranks, the first one recurses down the elimination tree, which may be as deep as there are rows.
 */
size_t shard_recursion_bytes(const shard_direct *self) {
    enum { BYTES_A_LEVEL = 512 };
    const shard_dist_matrix *a = self->matrix;
    return self->alone || a->comm->rank > 0 ? 0 : BYTES_A_LEVEL * (size_t)a->rows->global;
}

shard_status shard_require_room_to_load(const shard_direct *self) {
    return require_room(self, shard_whole_bytes(self->matrix), 0);
}

/* MUMPS has no estimate yet. It analyses the whole pattern on the first rank. */
shard_status shard_require_room_to_analyse(const shard_direct *self) {
    enum { BYTES_AN_ENTRY = 32, BYTES_A_ROW = 200 };
    const shard_dist_matrix *a = self->matrix;
    const bool first = a->comm->rank == 0;
    const int64_t listed = !self->gathered ? a->local_entries : first ? a->entries : 0;
    const double list = (double)listed * (double)(2 * sizeof(MUMPS_INT) + shard_type_size(self->wide));
    const double analysis = (first ? BYTES_AN_ENTRY * (double)a->entries : 0) +
                            (shard_takes_part(self) ? BYTES_A_ROW * (double)a->rows->global : 0);
    const double stack = (double)shard_stack_bytes(shard_recursion_bytes(self));
    return require_room(self, list + fmax(shard_whole_bytes(a) + analysis / 2, analysis),
                        fmax(blas_bytes(self), stack));
}

/* The first factors are of no use without room for MUMPS's solves and for the shortest basis of GMRES.
 * Later ones take the place of those before. */
shard_status shard_require_room_to_factorise(const shard_direct *self, double growth) {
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
