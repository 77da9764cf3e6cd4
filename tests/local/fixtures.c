#include "fixtures.h"

#include "src/context/context.h"

#include <stdio.h>
#include <string.h>

shard_type offset_type_of(index_pair indices) { return indices == I32_I32 ? SHARD_I32 : SHARD_I64; }

shard_type index_type_of(index_pair indices) { return indices == I64_I64 ? SHARD_I64 : SHARD_I32; }

storage random_storage(shard_type type, shard_format format, test_random *random) {
    storage how = {.type = type, .format = format};
    how.indices = (index_pair)test_random_below(random, INDEX_PAIRS);
    how.base = (int)test_random_below(random, 2);
    how.slice_height = 1 + test_random_below(random, 40);
    how.owned = test_random_below(random, 2);
    return how;
}

const char *storage_name(storage how) {
    static const char *const formats[] = {"CSR", "CSC", "COO", "sliced ELL"};
    static char name[96];
    const int length =
        snprintf(name, sizeof name, "%s %s %s (%s, %s) base %d", how.owned ? "owned" : "borrowed",
                 shard_type_name(how.type), formats[how.format], shard_type_name(offset_type_of(how.indices)),
                 shard_type_name(index_type_of(how.indices)), how.base);
    if (how.format == SHARD_SELL) snprintf(name + length, sizeof name - length, " height %d", (int)how.slice_height);
    return name;
}

static void pack_sell(const ref_matrix *a, bool spoil_padding, shard_sparse *arrays) {
    const ref_sell sell = ref_to_sell(a, arrays->slice_height);
    for (int64_t slot = 0; slot < sell.slots; slot++) {
        if (sell.columns[slot] >= 0) continue;
        /* With base 1, a stored 0 is padding too. */
        if (!spoil_padding || slot % 2) sell.columns[slot] -= arrays->base;
        if (spoil_padding) sell.values[slot] = arrays->type == SHARD_I8 ? 77 : NAN;
    }
    arrays->entries = sell.slots;
    arrays->offsets = ref_pack_ints(arrays->offset_type, sell.slices + 1, sell.offsets, arrays->base);
    arrays->indices = ref_pack_ints(arrays->index_type, sell.slots, sell.columns, arrays->base);
    arrays->values = ref_pack(arrays->type, sell.slots, sell.values);
}

static shard_sparse pack(const ref_matrix *a, storage how, bool spoil_padding) {
    shard_sparse arrays = shard_sparse_of(how.format, how.type, a->rows, a->cols, a->entries, NULL, NULL, NULL);
    arrays.index_type = index_type_of(how.indices);
    arrays.offset_type = how.format == SHARD_COO ? arrays.index_type : offset_type_of(how.indices);
    arrays.base = how.base;
    if (how.format == SHARD_SELL) {
        arrays.slice_height = how.slice_height;
        pack_sell(a, spoil_padding, &arrays);
        return arrays;
    }
    const ref_matrix outer = how.format == SHARD_CSC ? ref_apply(a, SHARD_OP_TRANSPOSE) : *a;
    if (how.format == SHARD_COO)
        arrays.coo_rows = ref_pack_ints(arrays.index_type, a->entries, ref_row_indices(a), how.base);
    else arrays.offsets = ref_pack_ints(arrays.offset_type, outer.rows + 1, outer.offsets, how.base);
    arrays.indices = ref_pack_ints(arrays.index_type, a->entries, outer.columns, how.base);
    arrays.values = ref_pack(how.type, a->entries, outer.values);
    return arrays;
}

shard_sparse host_arrays(const ref_matrix *a, storage how) { return pack(a, how, true); }

static size_t offset_bytes(const shard_sparse *a) {
    if (a->format == SHARD_COO) return 0;
    int64_t count = a->format == SHARD_CSC ? a->cols : a->rows;
    if (a->format == SHARD_SELL) count = (a->rows + a->slice_height - 1) / a->slice_height;
    return (size_t)(count + 1) * ref_size(a->offset_type);
}

static size_t index_bytes(const shard_sparse *a) { return (size_t)a->entries * ref_size(a->index_type); }

static size_t value_bytes(const shard_sparse *a) {
    return (size_t)((a->batch_count - 1) * a->batch_stride + a->entries) * ref_size(a->type);
}

shard_sparse upload_arrays(const test_env *env, shard_sparse host) {
    shard_sparse arrays = host;
    arrays.offsets = test_upload(env, host.offsets, offset_bytes(&host));
    arrays.coo_rows = test_upload(env, host.coo_rows, host.format == SHARD_COO ? index_bytes(&host) : 0);
    arrays.indices = test_upload(env, host.indices, index_bytes(&host));
    arrays.values = test_upload(env, host.values, value_bytes(&host));
    return arrays;
}

placed_matrix place_arrays(const test_env *env, shard_sparse host, storage how) {
    shard_matrix *matrix = NULL;
    if (how.owned) {
        MUST(shard_matrix_create(env->context, &host, SHARD_MEMORY_HOST, &matrix));
    } else {
        const shard_sparse arrays = upload_arrays(env, host);
        MUST(shard_matrix_borrow(env->context, &arrays, &matrix));
    }
    return (placed_matrix){keep_matrix(matrix), how};
}

placed_matrix place(const test_env *env, const ref_matrix *a, storage how) {
    return place_arrays(env, host_arrays(a, how), how);
}

void change_packed_values(const test_env *env, const placed_matrix *matrix, const void *values, size_t bytes) {
    if (matrix->how.owned) MUST(shard_matrix_set_values(matrix->handle, SHARD_MEMORY_HOST, values));
    else MUST(shard_upload(env->context, (void *)arrays_of(matrix->handle).values, values, bytes));
}

void change_values(const test_env *env, const placed_matrix *matrix, const ref_matrix *a) {
    const size_t mark = test_mark();
    const shard_sparse host = host_arrays(a, matrix->how);
    change_packed_values(env, matrix, host.values, value_bytes(&host));
    test_release(mark);
}

#define DEFINE_KEEP(kind)                                                                                              \
    static void destroy_##kind(void *object) { shard_##kind##_destroy(object); }                                       \
    shard_##kind *keep_##kind(shard_##kind *object) {                                                                  \
        test_defer(destroy_##kind, object);                                                                            \
        return object;                                                                                                 \
    }
DEFINE_KEEP(matrix)
DEFINE_KEEP(filter)
DEFINE_KEEP(spmv_plan)
DEFINE_KEEP(sptrsv_plan)

shard_sparse arrays_of(const shard_matrix *matrix) {
    shard_sparse arrays;
    MUST(shard_matrix_describe(matrix, &arrays));
    return arrays;
}

static void expect_array(const test_env *env, const char *name, const void *got, const void *want, size_t bytes) {
    EXPECT_BYTES(name, test_download(env, got, bytes), want, bytes);
}

void expect_stored(const test_env *env, const shard_matrix *got, const ref_matrix *want, storage how) {
    const shard_sparse a = arrays_of(got), b = pack(want, how, false);
    const bool alike = EXPECT_EQ("format", a.format, b.format) && EXPECT_EQ("rows", a.rows, b.rows) &&
                       EXPECT_EQ("columns", a.cols, b.cols) && EXPECT_EQ("entries", a.entries, b.entries) &&
                       EXPECT_EQ("type", a.type, b.type) && EXPECT_EQ("index type", a.index_type, b.index_type) &&
                       (a.format == SHARD_COO || EXPECT_EQ("offset type", a.offset_type, b.offset_type)) &&
                       (a.format != SHARD_SELL || EXPECT_EQ("slice height", a.slice_height, b.slice_height)) &&
                       EXPECT_EQ("base", a.base, b.base);
    if (!alike) return;
    expect_array(env, "offsets", a.offsets, b.offsets, offset_bytes(&b));
    if (a.format == SHARD_COO) expect_array(env, "row indices", a.coo_rows, b.coo_rows, index_bytes(&b));
    expect_array(env, "indices", a.indices, b.indices, index_bytes(&b));
    EXPECT_VALUES("values", a.entries, read_values(env, a.type, a.entries, a.values),
                  ref_unpack(b.type, b.entries, b.values));
}

shard_dense new_vector(const test_env *env, shard_type type, int64_t length, const ref_value *values) {
    const size_t bytes = (size_t)length * ref_size(type);
    void *memory = test_output(env, bytes);
    if (values) MUST(shard_upload(env->context, memory, ref_pack(type, length, values), bytes));
    return shard_dense_vector(type, length, memory);
}

ref_value *read_values(const test_env *env, shard_type type, int64_t count, const void *values) {
    return ref_unpack(type, count, test_download(env, values, (size_t)count * ref_size(type)));
}

ref_value *read_vector(const test_env *env, shard_dense vector) {
    return read_values(env, vector.type, vector.rows, vector.values);
}

int64_t *read_ints(const test_env *env, shard_dense vector, int base) {
    const void *packed = test_download(env, vector.values, (size_t)vector.rows * ref_size(vector.type));
    return ref_unpack_ints(vector.type, vector.rows, packed, base);
}

bool vector_untouched(const test_env *env, shard_dense vector) {
    return test_untouched(env, vector.values, (size_t)vector.rows * ref_size(vector.type));
}

shard_dense new_dense(const test_env *env, shard_type type, shard_dense_order order, int64_t rows, int64_t cols,
                      int64_t gap, const ref_value *elements) {
    const bool by_row = order == SHARD_ROW_MAJOR;
    const int64_t ld = (by_row ? cols : rows) + gap;
    const int64_t length = rows == 0 || cols == 0 ? 0 : (by_row ? rows : cols) * ld - gap;
    ref_value *laid_out = test_alloc(length, sizeof *laid_out);
    for (int64_t k = 0; k < length; k++) laid_out[k] = NAN;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) laid_out[by_row ? i * ld + j : i + j * ld] = elements[i * cols + j];
    return shard_dense_matrix(type, order, rows, cols, ld, new_vector(env, type, length, laid_out).values);
}

void use_pointer_mode(const test_env *env, shard_memory mode) {
    MUST(shard_context_set_pointer_mode(env->context, mode));
}

static bool scalars_on_host(const test_env *env) { return env->context->pointer_mode == SHARD_MEMORY_HOST; }

const void *scalar_argument(const test_env *env, shard_type type, ref_value value) {
    const void *packed = ref_pack(type, 1, &value);
    return scalars_on_host(env) ? packed : test_upload(env, packed, ref_size(type));
}

void *scalar_result(const test_env *env, size_t bytes) {
    return scalars_on_host(env) ? memset(test_alloc(1, bytes), TEST_POISON, bytes) : test_output(env, bytes);
}

const void *read_scalars(const test_env *env, const void *result, size_t bytes) {
    return scalars_on_host(env) ? result : test_download(env, result, bytes);
}

void *packed_nans(shard_type type, int64_t count) {
    static const uint64_t doubles[] = {UINT64_MAX,          UINT64_MAX >> 1,     0x7FF8000000000000U,
                                       0xFFF8000000000000U, 0x7FF0000000000001U, 0xFFF7FFFFFFFFFFFFU,
                                       0xFFFFFFFFFFFFFFFEU};
    static const uint32_t floats[] = {UINT32_MAX, UINT32_MAX >> 1, 0x7FC00000, 0xFFC00000,
                                      0x7F800001, 0xFFBFFFFF,      0xFFFFFFFE};
    const int parts = ref_is_complex(type) ? 2 : 1;
    void *nans = test_alloc(count, ref_size(type));
    test_random random = {1};
    for (int64_t i = 0; i < count * parts; i++) {
        const size_t kind = (size_t)(i / parts) % (COUNT(doubles) + 1);
        const bool listed = kind < COUNT(doubles);
        const uint64_t bits = test_random_bits(&random) | 1;
        if (type == SHARD_F64 || type == SHARD_C64)
            ((uint64_t *)nans)[i] = listed ? doubles[kind] : bits | 0x7FF0000000000000U;
        else ((uint32_t *)nans)[i] = listed ? floats[kind] : (uint32_t)bits | 0x7F800000U;
    }
    return nans;
}

ref_value *awkward_values(shard_type type, int64_t count, int percentage, test_random *random) {
    const bool single = ref_epsilon(type) > 1e-10;
    const double awkward[] = {0,
                              -0.0,
                              0,
                              -0.0,
                              NAN,
                              INFINITY,
                              -INFINITY,
                              single ? 0x1p-149 : 0x1p-1074,
                              single ? -0x1p-130 : -0x1p-1030,
                              single ? 0x1p126 : 0x1p1000};
    ref_value *values = ref_random_values(type, count, random);
    for (int64_t i = 0; i < count; i++) {
        if (test_random_below(random, 100) >= percentage) continue;
        const uint64_t pick = test_random_bits(random);
        const double part = awkward[pick / 4 % COUNT(awkward)], zero = pick % 2 ? 0.0 : -0.0;
        values[i] = ref_round(type, pick / 2 % 2 ? ref_complex(part, zero) : ref_complex(zero, part));
    }
    return values;
}

size_t bytes_in_use(const test_env *env) {
    shard_context_info info;
    MUST(shard_context_describe(env->context, &info));
    return info.bytes_in_use;
}

ref_matrix example_matrix(void) {
    static const int64_t rows[] = {0, 0, 1, 1, 1, 2, 3, 3, 3, 3}, columns[] = {0, 2, 0, 1, 3, 2, 0, 1, 2, 3};
    static const ref_value values[] = {2, -0.5, 1, 4, 0.25, -1, 3, -2, 0.5, 5};
    return ref_from_triplets(4, 4, COUNT(values), rows, columns, values);
}
