/* The local library, with no MPI. It is both C and C++. */
#include <shard/shard.h>
#include <stdio.h>

int main(void) {
    const int offsets[] = {0, 3}, columns[] = {0, 1, 2};
    const double values[] = {1, -3, 2};
    shard_sparse arrays = shard_sparse_of(SHARD_CSR, SHARD_F64, 1, 3, 3, offsets, columns, values);
    shard_context *context = NULL;
    shard_matrix *a = NULL, *pruned = NULL;
    if (shard_context_create(NULL, &context) || shard_matrix_create(context, &arrays, SHARD_MEMORY_HOST, &a) ||
        shard_prune(a, 2, &pruned) || shard_matrix_describe(pruned, &arrays))
        fprintf(stderr, "%s\n", shard_last_error());
    shard_matrix_destroy(pruned);
    shard_matrix_destroy(a);
    shard_context_destroy(context);
    return arrays.entries == 1 ? 0 : 1;
}
