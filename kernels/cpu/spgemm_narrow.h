/* A product takes scratch for each column of B. Where B has far more columns than entries, those in use are renumbered
 * first. They keep their order, so rows stay sorted, blocks stay whole and the result has the same bits. */
#ifndef SHARD_CPU_SPGEMM_NARROW_H
#define SHARD_CPU_SPGEMM_NARROW_H

#include "kernels/base/buffer.h"

typedef struct {
    shard_spgemm_operands operands;
    shard_buffer columns;   /* of every term's B, renumbered */
    shard_buffer originals; /* what each new number stands for; empty if nothing was renumbered */
} shard_narrow_product;

/* `out` needs freeing even after a failure. */
shard_status shard_narrow_operands(shard_device *device, const shard_spgemm_operands *operands,
                                   shard_narrow_product *out);
void shard_narrow_product_free(shard_narrow_product *narrow);

/* Gives the columns of a result their original numbers. */
void shard_restore_columns(shard_device *device, const shard_narrow_product *narrow, int64_t count, int32_t *columns);

/* The reverse, for the pattern `c` of the result. `columns` holds the new ones, and needs freeing. */
shard_status shard_narrow_pattern(shard_device *device, const shard_narrow_product *narrow, shard_csr_view *c,
                                  shard_buffer *columns);

#endif
