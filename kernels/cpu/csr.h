/* Reading a matrix's rows quickly. */
#ifndef SHARD_CPU_CSR_H
#define SHARD_CPU_CSR_H

#include "cpu.h"
#include "parallel.h"

/* Whether the view's array has its entries' values, in their order. */
SHARD_INLINE bool shard_has_values_in_order(const shard_csr_view *a) { return !a->source.data && !a->conjugate; }

/* Most matrices are plain: 32-bit indices, and values read as they are stored. */
SHARD_INLINE bool shard_is_plain(const shard_csr_view *a) {
    return !a->offsets.wide && !a->columns.wide && shard_has_values_in_order(a);
}

/* A copy of a plain view that the compiler knows to be plain. */
SHARD_INLINE shard_csr_view shard_as_plain(const shard_csr_view *a) {
    shard_csr_view plain = *a;
    plain.offsets.wide = plain.columns.wide = plain.conjugate = false;
    plain.source.data = NULL;
    return plain;
}

/* Calls an inline function whose first argument is a view, and so compiles it twice: with no tests of the view's flags
 * for plain matrices, and with them for the rest. Either way it gets a copy, which no store can seem to change. */
#define SHARD_SPECIALISE(function, a, ...)                                                                             \
    (shard_is_plain(a) ? function((shard_csr_view[]){shard_as_plain(a)}, __VA_ARGS__)                                  \
                       : function((shard_csr_view[]){*(a)}, __VA_ARGS__))

SHARD_INLINE shard_range shard_row_entries(const shard_csr_view *a, int64_t row) {
    return (shard_range){shard_row_begin(a, row), shard_row_begin(a, row + 1)};
}

#endif
