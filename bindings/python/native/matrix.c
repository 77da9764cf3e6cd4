/* Matrices from the caller's arrays and back, their new values, and their hints. */
#include "matrix.h"

#include "dist/matrix/build.h"

#include <shard/dist_hints.h>

static void destroy_matrix(void *a) { shard_dist_matrix_destroy(a); }

PyObject *end_with_matrix(handle *self, shard_status status, shard_dist_matrix *a) {
    return end_with_handle(self, status, a, destroy_matrix);
}

shard_status make_layouts(shard_comm *comm, int64_t local_rows, int64_t cols, layouts *out) {
    SHARD_CHECK(shard_agree_equal(comm, SHARD_OK, "the number of columns", (double)cols));
    SHARD_CHECK(shard_layout_create(comm, local_rows, &out->rows));
    return out->rows->global == cols ? SHARD_OK : shard_layout_create_even(comm, cols, &out->columns);
}

void free_layouts(layouts *both) {
    shard_layout_destroy(both->rows);
    shard_layout_destroy(both->columns);
}

/* The library takes the last offset at its word. */
static shard_status check_lengths(shard_device *device, const given_array *offsets, const given_array *columns,
                                  const given_array *values) {
    const shard_ints ints = shard_ints_of(offsets->dense.values, offsets->dense.type);
    int64_t entries = 0;
    if (offsets->gpu < 0) entries = shard_ints_get(ints, offsets->dense.rows - 1);
    else SHARD_CHECK(shard_ints_read(device, ints, offsets->dense.rows - 1, &entries));
    if (entries <= columns->dense.rows && entries <= values->dense.rows) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_PATTERN, "the matrix's offsets end at %lld, and it has %lld indices and %lld values",
                      (long long)entries, (long long)columns->dense.rows, (long long)values->dense.rows);
}

FUNCTION(from_csr) {
    handle *self = NULL;
    long long cols = 0;
    given_array offsets, columns, values;
    if (!PyArg_ParseTuple(args, "O&LO&O&O&", to_handle, &self, &cols, to_array, &offsets, to_array, &columns, to_array,
                          &values))
        return NULL;
    const shard_dist_csr csr = {offsets.dense.type, columns.dense.type,   values.dense.type,    0,
                                memory_of(&values), offsets.dense.values, columns.dense.values, values.dense.values};
    shard_comm *comm = self->session->comm;
    layouts split = {0};
    shard_dist_matrix *a = NULL;
    shard_status status = SHARD_OK;
    SHARD_TRY(begin(self, SHARD_OK, ARRAYS(&offsets, &columns, &values)));
    SHARD_TRY(shard_agree(comm, check_lengths(comm->device, &offsets, &columns, &values)));
    SHARD_TRY(make_layouts(comm, offsets.dense.rows - 1, cols, &split));
    SHARD_TRY(shard_dist_matrix_from_csr(split.rows, split.columns, &csr, &a));
    /* SciPy sorts a matrix in place when it likes, so new values come in the order of the sorted rows. */
    shard_value_map_destroy(a->value_map);
    a->value_map = NULL;
done:
    free_layouts(&split);
    return end_with_matrix(self, status, a);
}

FUNCTION(describe) {
    handle *self = NULL;
    if (!PyArg_ParseTuple(args, "O&", to_handle, &self)) return NULL;
    shard_dist_matrix_info a = {0};
    shard_context_info place = {0};
    shard_status status = begin_alone(self, NULL);
    if (status == SHARD_OK) status = shard_dist_matrix_describe(self->object, &a);
    if (status == SHARD_OK) status = shard_context_describe(self->session->comm->context, &place);
    if (!end(self, status)) return NULL;
    return Py_BuildValue("iiLLLLLLL", (int)a.type, place.backend == SHARD_BACKEND_GPU ? place.device : -1,
                         (long long)a.rows, (long long)a.cols, (long long)a.entries, (long long)a.first_row,
                         (long long)a.local_rows, (long long)a.local_cols, (long long)a.local_entries);
}

static shard_status copy_ints(shard_device *device, shard_ints from, const shard_dense *to) {
    return device->kernels.array.shift(device, to->rows, from, 0, shard_ints_of(to->values, to->type));
}

/* On one rank, the interior is the whole matrix. */
static shard_status copy_interior(const shard_dist_matrix *a, const shard_dense out[3]) {
    shard_device *device = a->comm->device;
    const shard_csr_view rows = shard_matrix_view(a->interior);
    SHARD_CHECK(copy_ints(device, rows.offsets, &out[0]));
    SHARD_CHECK(copy_ints(device, rows.columns, &out[1]));
    return shard_copy_async(device, SHARD_COPY_WITHIN, out[2].values, rows.values,
                            (size_t)rows.entries * shard_type_size(a->type));
}

static shard_status upload_rows(const shard_dist_matrix *a, const shard_dense out[3]) {
    shard_host_rows rows = {0};
    shard_status status = shard_dist_host_rows(a, &rows);
    const void *from[] = {rows.offsets, rows.columns, rows.values};
    for (int i = 0; i < 3 && status == SHARD_OK; i++)
        status =
            shard_upload(a->comm->context, out[i].values, from[i], (size_t)out[i].rows * shard_type_size(out[i].type));
    shard_host_rows_free(&rows);
    return status;
}

static shard_status write_rows(const shard_dist_matrix *a, bool to_gpu, const shard_dense out[3]) {
    if (a->comm->size == 1 && to_gpu == (a->comm->device->backend == SHARD_BACKEND_GPU)) return copy_interior(a, out);
    return to_gpu ? upload_rows(a, out) : shard_dist_matrix_get_csr(a, out[0].values, out[1].values, out[2].values);
}

FUNCTION(to_csr) {
    handle *self = NULL;
    given_array offsets, columns, values;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_handle, &self, to_array, &offsets, to_array, &columns, to_array,
                          &values))
        return NULL;
    shard_status status = begin_alone(self, ARRAYS(&offsets, &columns, &values));
    if (status == SHARD_OK)
        status = write_rows(self->object, values.gpu >= 0, (shard_dense[]){offsets.dense, columns.dense, values.dense});
    return end_with_none(self, status);
}

FUNCTION(set_values) {
    handle *self = NULL;
    given_array values;
    if (!PyArg_ParseTuple(args, "O&O&", to_handle, &self, to_array, &values)) return NULL;
    shard_status status = begin(self, SHARD_OK, ARRAYS(&values));
    if (status == SHARD_OK)
        status = shard_dist_matrix_set_values(self->object, memory_of(&values), values.dense.values);
    return end_with_none(self, status);
}

/* As in shard/_hints.py. */
enum { BLOCK_SIZE, COORDINATES, FIELDS, NULL_SPACE, NEAR_NULL_SPACE, SCHUR_MATRIX, GRADIENT };

static shard_status give_hint(shard_dist_matrix *a, int hint, int number, shard_dense table, shard_dist_matrix *other) {
    switch (hint) {
    case BLOCK_SIZE: return shard_dist_matrix_set_block_size(a, number);
    case COORDINATES: return shard_dist_matrix_set_coordinates(a, table);
    case FIELDS: return shard_dist_matrix_set_fields(a, table);
    case NULL_SPACE: return shard_dist_matrix_set_null_space(a, number, table.cols > 0 ? &table : NULL);
    case NEAR_NULL_SPACE: return shard_dist_matrix_set_near_null_space(a, &table);
    case SCHUR_MATRIX: return shard_dist_matrix_set_schur_matrix(a, other);
    default: return shard_dist_matrix_set_gradient(a, other, table);
    }
}

FUNCTION(set_hint) {
    handle *self = NULL, *other = NULL;
    int hint = 0, number = 0;
    given_array table;
    if (!PyArg_ParseTuple(args, "O&iiO&|O&", to_handle, &self, &hint, &number, to_array, &table, to_handle, &other))
        return NULL;
    shard_status status = begin(self, SHARD_OK, ARRAYS(&table));
    if (status == SHARD_OK) status = give_hint(self->object, hint, number, table.dense, other ? other->object : NULL);
    return end_with_none(self, status);
}

PyMethodDef matrix_functions[] = {ENTRY(from_csr),   ENTRY(describe), ENTRY(to_csr),
                                  ENTRY(set_values), ENTRY(set_hint), {0}};
