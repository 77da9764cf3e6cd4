/* The work buffer of the BLAS under MUMPS. OpenBLAS maps one at its first use and keeps it, and if it cannot have it,
 * tries again for ever. So it is made to take the buffer at a moment when there is known to be room. */
#ifndef SHARD_PRECOND_BLAS_BUFFER_H
#define SHARD_PRECOND_BLAS_BUFFER_H

#include "kernels/base/error.h"

/* The address space that the buffer may still take. Little of it is ever filled. */
size_t shard_blas_buffer_due(void);

/* Local. Has the BLAS take its buffer now, or returns SHARD_ERR_MEMORY. */
shard_status shard_claim_blas_buffer(void);

#endif
