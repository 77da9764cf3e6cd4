/* Files and generated problems. Paths come as bytes. */
#include "matrix.h"

#include <shard/io.h>
#include <shard/problems.h>

FUNCTION(problem) {
    handle *self = NULL;
    const char *name = NULL;
    shard_type type = SHARD_F64;
    if (!PyArg_ParseTuple(args, "O&si", to_handle, &self, &name, &type)) return NULL;
    shard_dist_matrix *a = NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = shard_problem_create(self->session->comm, name, type, &a);
    return end_with_matrix(self, status, a);
}

FUNCTION(read_matrix) {
    handle *self = NULL;
    const char *path = NULL;
    shard_type type = SHARD_TYPE_AUTO;
    if (!PyArg_ParseTuple(args, "O&yi", to_handle, &self, &path, &type)) return NULL;
    shard_dist_matrix *a = NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = shard_read_matrix(self->session->comm, path, type, &a);
    return end_with_matrix(self, status, a);
}

FUNCTION(write_matrix) {
    handle *self = NULL;
    const char *path = NULL;
    if (!PyArg_ParseTuple(args, "O&y", to_handle, &self, &path)) return NULL;
    shard_status status = begin(self, SHARD_OK, NULL);
    if (status == SHARD_OK) status = shard_write_matrix(self->object, path);
    return end_with_none(self, status);
}

/* Has `allocate` make room for the rank's rows of a file. Returns a new reference, or NULL. */
static PyObject *make_room(session *s, PyObject *allocate, int64_t rows, const shard_input_info *file,
                           given_array *room) {
    if (!enter_python(s)) return NULL;
    PyObject *made = PyObject_CallFunction(allocate, "LLi", (long long)rows, (long long)file->cols, file->is_complex);
    if (made && !to_array(made, room)) Py_CLEAR(made);
    leave_python(s);
    return made;
}

/* Collective. With negative `rows`, the file's are split evenly. */
static shard_status split_rows(shard_comm *comm, const char *path, const shard_input_info *file, int64_t rows,
                               shard_layout **out) {
    SHARD_CHECK(shard_agree_equal(comm, SHARD_OK, "whether rows is given", rows < 0));
    if (rows >= 0) return shard_layout_create(comm, rows, out);
    if (file->rows >= 0) return shard_layout_create_even(comm, file->rows, out);
    return SHARD_FAIL(SHARD_ERR_ARGUMENT, "%s does not declare its length, so rows must be given", path);
}

FUNCTION(read_vectors) {
    handle *self = NULL;
    const char *path = NULL;
    long long rows = -1;
    PyObject *allocate = NULL, *vectors = NULL;
    if (!PyArg_ParseTuple(args, "O&yLO", to_handle, &self, &path, &rows, &allocate)) return NULL;
    shard_comm *comm = self->session->comm;
    shard_input *input = NULL;
    shard_input_info file;
    shard_layout *layout = NULL;
    given_array room = {0};
    shard_status status = SHARD_OK;
    SHARD_TRY(begin(self, SHARD_OK, NULL));
    SHARD_TRY(shard_input_open(comm, path, SHARD_INPUT_VECTORS, &input));
    SHARD_TRY(shard_input_describe(input, &file));
    SHARD_TRY(split_rows(comm, path, &file, rows, &layout));
    vectors = make_room(self->session, allocate, layout->count, &file, &room);
    SHARD_TRY(
        shard_agree(comm, vectors ? SHARD_OK : SHARD_FAIL(SHARD_ERR_MEMORY, "no room for the vectors of %s", path)));
    SHARD_TRY(shard_input_read_vectors(input, layout, room.dense));
done:
    shard_layout_destroy(layout);
    shard_input_close(input);
    if (!end(self, status)) Py_CLEAR(vectors);
    return vectors;
}

FUNCTION(write_vectors) {
    handle *self = NULL;
    const char *path = NULL;
    given_array vectors;
    if (!PyArg_ParseTuple(args, "O&yO&", to_handle, &self, &path, to_array, &vectors)) return NULL;
    shard_layout *layout = NULL;
    shard_status status = begin(self, SHARD_OK, ARRAYS(&vectors));
    if (status == SHARD_OK) status = shard_layout_create(self->session->comm, vectors.dense.rows, &layout);
    if (status == SHARD_OK) status = shard_write_vectors(layout, path, vectors.dense);
    shard_layout_destroy(layout);
    return end_with_none(self, status);
}

PyMethodDef file_functions[] = {ENTRY(problem),      ENTRY(read_matrix),   ENTRY(write_matrix),
                                ENTRY(read_vectors), ENTRY(write_vectors), {0}};
