/* The work buffer of the BLAS under MUMPS. OpenBLAS maps one at its first use and keeps it, and if it cannot have it,
 * tries again for ever. So it is made to take the buffer at a moment when there is known to be room. */
#include "direct.h"
#include "exclusive.h"
#include "kernels/base/host_memory.h"

/* OpenBLAS's, which is the largest of any BLAS's, and a little for its alignment. */
#ifdef __powerpc64__
enum { BUFFER_BYTES = 258 << 20 };
#else
enum { BUFFER_BYTES = 130 << 20 };
#endif

/* Weak, so that it is the one that MUMPS brings, and Shard need not find a BLAS of its own. */
__attribute__((weak)) void dtrsm_(const char *side, const char *triangle, const char *op, const char *diagonal,
                                  const MUMPS_INT *rows, const MUMPS_INT *columns, const double *alpha, const double *a,
                                  const MUMPS_INT *a_stride, double *b, const MUMPS_INT *b_stride, size_t side_length,
                                  size_t triangle_length, size_t op_length, size_t diagonal_length);

/* Some builds of OpenBLAS keep a buffer for each thread. */
static _Thread_local bool claimed;

size_t shard_blas_buffer_due(void) { return claimed ? 0 : BUFFER_BYTES; }

/* Unlike a small product, a triangular solve of any size uses the buffer. */
static void use_buffer(void) {
    const MUMPS_INT size = 2;
    const double one = 1, identity[] = {1, 0, 0, 1};
    double b[] = {1, 1, 1, 1};
    dtrsm_("L", "L", "N", "N", &size, &size, &one, identity, &size, b, &size, 1, 1, 1, 1);
}

shard_status shard_claim_blas_buffer(void) {
    if (claimed) return SHARD_OK;
    SHARD_CHECK(shard_exclusive_begin(MPI_COMM_SELF));
    const bool fits = shard_can_map(BUFFER_BYTES);
    claimed = fits && dtrsm_;
    if (claimed) use_buffer();
    shard_exclusive_end();
    if (fits) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_MEMORY, "a direct solve needs %d MB of memory for the BLAS", BUFFER_BYTES / 1000000);
}
