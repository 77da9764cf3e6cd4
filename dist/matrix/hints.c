#include "build.h"

#include "dist/comm/arguments.h"
#include "kernels/base/host_memory.h"

#include <stdlib.h>
#include <string.h>

shard_status shard_dist_block_size(shard_dist_matrix *a, int *size) {
    shard_hints *hints = &a->hints;
    *size = hints->block_size ? hints->block_size : hints->coordinates.node_rows;
    if (*size > 0) return SHARD_OK;
    shard_node_sample sample = hints->sample;
    if (sample.block_size == 0) SHARD_CHECK(shard_sample_nodes(a, &sample));
    hints->sample = sample;
    *size = sample.block_size;
    return SHARD_OK;
}

static bool is_structure(const shard_coordinates *nodes, int block_size) {
    if (nodes->by_row) return block_size == 0;
    return nodes->dimensions > 1 && nodes->node_rows == nodes->dimensions &&
           (block_size == 0 || block_size == nodes->dimensions);
}

bool shard_dist_has_near_null(const shard_dist_matrix *a) {
    const shard_hints *hints = &a->hints;
    return hints->near_null.count > 0 || (a->rows->global > 0 && is_structure(&hints->coordinates, hints->block_size));
}

static shard_status make_basis(shard_dist_matrix *a, shard_vectors *modes) {
    const shard_coordinates *nodes = &a->hints.coordinates;
    int independent = 0;
    if (nodes->by_row) {
        SHARD_CHECK(shard_dist_find_nodes(a));
        SHARD_CHECK(shard_dist_find_axes(a));
    }
    shard_status status = shard_vectors_reserve(a->rows, a->type, shard_count_modes(nodes->dimensions), modes);
    const shard_dense table = shard_vectors_as_dense(a->rows, a->type, modes);
    status = shard_make_modes(a->rows, status, nodes, nodes->by_row ? a->hints.nodes.axes : NULL, &table);
    status = shard_orthonormalise(a->rows, status, a->type, modes, &independent);
    if (status == SHARD_OK && independent < modes->count)
        status = SHARD_FAIL(SHARD_ERR_ARGUMENT,
                            "the matrix's nodes lie on one line as far as %s can tell, so they have too few rigid-body "
                            "modes",
                            shard_type_name(a->type));
    if (status != SHARD_OK) shard_vectors_free(modes);
    return status;
}

shard_status shard_dist_near_null(shard_dist_matrix *a, const shard_vectors **out) {
    shard_hints *hints = &a->hints;
    *out = hints->near_null.count > 0 ? &hints->near_null : &hints->modes;
    return (*out)->count == 0 && shard_dist_has_near_null(a) ? make_basis(a, &hints->modes) : SHARD_OK;
}

void shard_hints_free(shard_hints *hints) {
    free(hints->coordinates.values);
    shard_node_map_free(&hints->nodes);
    shard_vectors_free(&hints->null_space);
    shard_vectors_free(&hints->near_null);
    shard_vectors_free(&hints->modes);
    free(hints->fields);
    free(hints->saddle.roles);
    shard_dist_matrix_destroy(hints->schur);
    shard_dist_matrix_destroy(hints->gradient);
    shard_vectors_free(&hints->edges);
    *hints = (shard_hints){0};
}

static shard_status convert_vectors(const shard_dist_matrix *a, const shard_vectors *vectors, shard_type type,
                                    shard_vectors *out) {
    shard_device *device = a->comm->device;
    if (vectors->count > 0) SHARD_CHECK(shard_vectors_reserve(a->rows, type, vectors->count, out));
    for (int i = 0; i < vectors->count; i++)
        SHARD_CHECK(device->kernels.array.convert(device, a->rows->count, a->type, shard_vector_at(vectors, i), type,
                                                  shard_vector_at(out, i)));
    return SHARD_OK;
}

/* Collective. What was orthonormal in one precision is not quite so in another. */
static shard_status convert_basis(const shard_dist_matrix *a, const shard_vectors *basis, shard_type type,
                                  shard_vectors *out) {
    if (basis->count == 0) return SHARD_OK;
    return shard_orthonormalise(a->rows, convert_vectors(a, basis, type, out), type, out, &(int){0});
}

static shard_status copy_items(const void *items, int64_t count, size_t bytes, void *out) {
    SHARD_CHECK(shard_bulk_alloc(count, bytes, out));
    if (count > 0) memcpy(*(void **)out, items, (size_t)count * bytes);
    return SHARD_OK;
}

shard_status shard_convert_hints(const shard_dist_matrix *a, shard_dist_matrix *converted) {
    const shard_hints *from = &a->hints;
    const shard_coordinates *nodes = &from->coordinates;
    const shard_type type = converted->type;
    shard_hints *to = &converted->hints;
    *to = (shard_hints){.block_size = from->block_size,
                        .sample = from->sample,
                        .coordinates = *nodes,
                        .field_count = from->field_count};
    to->coordinates.values = NULL;
    shard_status status = convert_vectors(a, &from->edges, type, &to->edges);
    if (status == SHARD_OK && nodes->dimensions > 0)
        status = copy_items(nodes->values, nodes->count, shard_node_bytes(nodes), (void *)&to->coordinates.values);
    if (status == SHARD_OK && from->field_count > 0)
        status = copy_items(from->fields, a->rows->count, sizeof *to->fields, (void *)&to->fields);
    SHARD_CHECK(shard_agree(a->comm, status));
    if (from->schur) SHARD_CHECK(shard_dist_convert(from->schur, type, false, &to->schur));
    if (from->gradient) SHARD_CHECK(shard_dist_convert(from->gradient, type, false, &to->gradient));
    SHARD_CHECK(convert_basis(a, &from->null_space, type, &to->null_space));
    return convert_basis(a, &from->near_null, type, &to->near_null);
}

shard_status shard_agree_on_hint(const char *caller, const char *name, const shard_dist_matrix *a,
                                 const shard_dist_matrix *given) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, a, shard_layout_equal(a->rows, a->columns),
                     "must be square, with rows and columns split alike");
    const char *fault = !given                   ? NULL
                        : given->comm != a->comm ? "is on another communicator than 'a'"
                        : shard_is_complex(given->type) && !shard_is_complex(a->type)
                            ? "is complex, and the matrix is real"
                            : NULL;
    return shard_agree_equal(a->comm,
                             fault ? SHARD_BAD_ARGUMENT(caller, name, SHARD_ERR_ARGUMENT, "%s", fault) : SHARD_OK,
                             "whether it is NULL", given == NULL);
}

shard_status shard_note_new_hints(shard_hints *hints) {
    shard_vectors_free(&hints->modes);
    hints->version++;
    return SHARD_OK;
}

shard_status shard_check_block_size(const char *caller, int64_t rows, int block_size) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, block_size, block_size >= 0 && block_size <= SHARD_MAX_NEAR_NULL,
                     "must be from 0 to %d, got %d", SHARD_MAX_NEAR_NULL, block_size);
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, block_size, block_size == 0 || rows % block_size == 0,
                     "is %d, which does not divide the %lld rows", block_size, (long long)rows);
    return SHARD_OK;
}

shard_status shard_dist_matrix_set_block_size(shard_dist_matrix *a, int block_size) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, block_size=%d", (void *)a, block_size);
    SHARD_CHECK(shard_agree_equal(a->comm, shard_check_block_size(__func__, a->rows->global, block_size),
                                  "the block size", block_size));
    a->hints.block_size = block_size;
    return shard_note_new_hints(&a->hints);
}

shard_status shard_dist_matrix_set_coordinates(shard_dist_matrix *a, shard_dense coordinates) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, coordinates=%p", (void *)a, coordinates.values);
    shard_hints *hints = &a->hints;
    shard_coordinates nodes = {0};
    shard_status status =
        shard_agree_equal(a->comm, SHARD_OK, "the columns of the coordinates", (double)coordinates.cols);
    if (status == SHARD_OK && coordinates.cols != 0)
        status = shard_take_coordinates(__func__, a->rows, a, SHARD_OK, &coordinates, hints->block_size, &nodes);
    if (status == SHARD_OK && is_structure(&nodes, 0)) status = shard_require_body(__func__, a->comm, &nodes);
    free(status == SHARD_OK ? hints->coordinates.values : nodes.values);
    SHARD_CHECK(status);
    hints->coordinates = nodes;
    return shard_note_new_hints(hints);
}

static shard_status set_basis(const char *caller, shard_dist_matrix *a, bool constant, const shard_dense *vectors,
                              int most, shard_vectors *basis) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_SIZE, a, shard_layout_equal(a->rows, a->columns),
                     "must be square, with rows and columns split alike");
    SHARD_CHECK(shard_take_basis(caller, a->rows, a->type, constant, vectors, most, basis));
    return shard_note_new_hints(&a->hints);
}

shard_status shard_dist_matrix_set_null_space(shard_dist_matrix *a, bool constant, const shard_dense *vectors) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, constant=%d, vectors=%p", (void *)a, constant, (const void *)vectors);
    return set_basis(__func__, a, constant, vectors, SHARD_MAX_NULL_VECTORS, &a->hints.null_space);
}

shard_status shard_dist_matrix_set_near_null_space(shard_dist_matrix *a, const shard_dense *vectors) {
    SHARD_REQUIRE_POINTER(a);
    SHARD_TRACE(a->comm->context, "a=%p, vectors=%p", (void *)a, (const void *)vectors);
    return set_basis(__func__, a, false, vectors, SHARD_MAX_NEAR_NULL, &a->hints.near_null);
}
