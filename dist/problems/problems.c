/* Naming a problem, and turning its generator's couplings into a matrix. */
#include "generator.h"

#include "dist/io/host_matrix.h"

#include <stdlib.h>
#include <string.h>

enum { POINTS_PER_THREAD = 1 << 14 };

static const double most_points = 1e15;

typedef struct {
    const char *name;
    int unknowns;
    bool diagonal_neighbours; /* 27 neighbours, and not 7 */
    int64_t least_width;      /* in y and z */
    shard_status (*prepare)(shard_grid *grid, int64_t first, int64_t end, int threads);
    void (*couple)(const shard_grid *grid, const int64_t at[3], shard_couplings *out);
} generator;

static const generator generators[] = {
    {"poisson7", 1, false, 1, NULL, shard_poisson7},
    {"poisson27", 1, true, 1, NULL, shard_poisson27},
    {"diffusion7", 1, false, 1, shard_prepare_diffusion, shard_diffusion7},
    {"convection7", 1, false, 1, NULL, shard_convection7},
    {"elasticity", 3, true, 2, shard_prepare_elasticity, shard_elasticity},
};

/* SplitMix64's output function. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double shard_problem_random(uint64_t stream, int64_t position) {
    return (double)(mix(mix(stream) + ((uint64_t)position + 1) * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
}

static bool parse_grid(const char *text, int64_t grid[3]) {
    for (int axis = 0; axis < 3; axis++) {
        char *end = NULL;
        if (*text < '0' || *text > '9') return false;
        grid[axis] = strtoll(text, &end, 10);
        if (grid[axis] < 1) return false;
        if (axis == 0) grid[1] = grid[2] = grid[0];
        if (*end == '\0') return axis != 1;
        if (*end != 'x' && *end != 'X') return false;
        text = end + 1;
    }
    return false;
}

static int64_t count_couplings(const generator *kind, const int64_t grid[3]) {
    if (kind->diagonal_neighbours) return (3 * grid[0] - 2) * (3 * grid[1] - 2) * (3 * grid[2] - 2);
    return 7 * grid[0] * grid[1] * grid[2] - 2 * (grid[0] * grid[1] + grid[1] * grid[2] + grid[0] * grid[2]);
}

static shard_status parse_name(const char *name, const generator **out, shard_problem_info *info) {
    const size_t length = strcspn(name, ":");
    const generator *kind = NULL;
    for (size_t i = 0; i < sizeof generators / sizeof *generators; i++)
        if (strlen(generators[i].name) == length && strncmp(name, generators[i].name, length) == 0)
            kind = &generators[i];
    if (!kind)
        return SHARD_FAIL(SHARD_ERR_ARGUMENT,
                          "the problem '%.100s' is not poisson7, poisson27, diffusion7, convection7 or elasticity",
                          name);
    int64_t *grid = info->grid;
    if (!name[length] || !parse_grid(name + length + 1, grid))
        return SHARD_FAIL(SHARD_ERR_ARGUMENT,
                          "the problem '%.100s' needs a positive size, as in %s:100 or %s:200x100x50", name, kind->name,
                          kind->name);
    if (grid[1] < kind->least_width || grid[2] < kind->least_width)
        return SHARD_FAIL(SHARD_ERR_ARGUMENT, "the problem '%.100s' needs 2 points or more in y and z", name);
    if ((double)grid[0] * (double)grid[1] * (double)grid[2] > most_points)
        return SHARD_FAIL(SHARD_ERR_SIZE, "the problem '%.100s' is beyond the limit of %g points", name, most_points);
    info->unknowns = kind->unknowns;
    info->rows = grid[0] * grid[1] * grid[2] * kind->unknowns;
    info->entries = count_couplings(kind, grid) * kind->unknowns * kind->unknowns;
    *out = kind;
    return SHARD_OK;
}

shard_status shard_problem_describe(const char *name, shard_problem_info *info) {
    SHARD_REQUIRE_POINTER(name);
    SHARD_REQUIRE_POINTER(info);
    const generator *kind = NULL;
    return parse_name(name, &kind, info);
}

/* A point's neighbours, itself included, in ascending order. */
typedef struct {
    int walls; /* a bit for each side of the grid that the point lies on, which decides the rest */
    int count;
    int places[27];      /* in shard_couplings */
    int64_t offsets[27]; /* from the point's number */
} neighbourhood;

static void list_neighbours(const generator *kind, const int64_t size[3], const int64_t at[3], neighbourhood *near) {
    near->count = 0;
    for (int place = 0; place < 27; place++) {
        const int64_t step[3] = {place % 3 - 1, place / 3 % 3 - 1, place / 9 - 1};
        bool exists = kind->diagonal_neighbours || llabs(step[0]) + llabs(step[1]) + llabs(step[2]) <= 1;
        for (int axis = 0; axis < 3; axis++) exists &= at[axis] + step[axis] >= 0 && at[axis] + step[axis] < size[axis];
        if (!exists) continue;
        near->places[near->count] = place;
        near->offsets[near->count++] = shard_point_at(size, step);
    }
}

static inline void find_neighbours(const generator *kind, const int64_t size[3], const int64_t at[3],
                                   neighbourhood *near) {
    int walls = 0;
    for (int axis = 0; axis < 3; axis++) walls |= ((at[axis] == 0) | (at[axis] == size[axis] - 1) << 1) << 2 * axis;
    if (near->count == 0 || walls != near->walls) list_neighbours(kind, size, at, near);
    near->walls = walls;
}

static int64_t count_entries(const generator *kind, const int64_t size[3], int64_t first, int64_t end) {
    neighbourhood near = {0};
    int64_t at[3], couplings = 0;
    shard_position_of(size, first, at);
    for (int64_t point = first, alike = 0; point < end; point += alike, shard_step_to_next(size, at)) {
        find_neighbours(kind, size, at, &near);
        alike = at[0] > 0 && at[0] < size[0] - 1 ? size[0] - 1 - at[0] : 1; /* the inside of a line */
        if (alike > end - point) alike = end - point;
        couplings += alike * near.count;
        at[0] += alike - 1;
    }
    return couplings * kind->unknowns * kind->unknowns;
}

/* The rows of the points in [first, end) start at entry `k`. */
static void fill_points(const generator *kind, const shard_grid *grid, int64_t first, int64_t end, int64_t k,
                        shard_file_rows rows) {
    const int unknowns = kind->unknowns;
    neighbourhood near = {0};
    shard_couplings couplings;
    int64_t at[3];
    shard_position_of(grid->size, first, at);
    for (int64_t point = first; point < end; point++, shard_step_to_next(grid->size, at)) {
        find_neighbours(kind, grid->size, at, &near);
        kind->couple(grid, at, &couplings);
        for (int i = 0; i < unknowns; i++) {
            for (int n = 0; n < near.count; n++) {
                for (int j = 0; j < unknowns; j++, k++) {
                    shard_ints_set(rows.columns, k, (point + near.offsets[n]) * unknowns + j);
                    rows.values[k] = couplings.of[near.places[n]][i][j];
                }
            }
            rows.offsets[point * unknowns + i - rows.first_row + 1] = k;
        }
    }
}

static int64_t share_start(int64_t count, int part, int parts) {
    return count / parts * part + count % parts * part / parts;
}

static shard_status generate(const generator *kind, const shard_problem_info *info, int threads,
                             shard_file_rows *rows) {
    shard_status status = SHARD_OK;
    const int64_t first = rows->first_row / kind->unknowns, points = rows->rows / kind->unknowns;
    const int parts = points / POINTS_PER_THREAD < threads ? (int)(points / POINTS_PER_THREAD) + 1 : threads;
    shard_grid grid = {.size = {info->grid[0], info->grid[1], info->grid[2]}};
    int64_t *starts = NULL;
    SHARD_TRY(SHARD_HOST_ALLOC(starts, parts + 1));
    if (kind->prepare) SHARD_TRY(kind->prepare(&grid, first, first + points, parts));
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        starts[part + 1] = count_entries(kind, grid.size, first + share_start(points, part, parts),
                                         first + share_start(points, part + 1, parts));
    for (int part = 0; part < parts; part++) starts[part + 1] += starts[part];
    SHARD_TRY(shard_file_rows_alloc(rows, starts[parts]));
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        fill_points(kind, &grid, first + share_start(points, part, parts), first + share_start(points, part + 1, parts),
                    starts[part], *rows);
done:
    free(grid.coefficients);
    free(starts);
    return status;
}

static shard_status check_create(const char *caller, const char *name, shard_type type, shard_dist_matrix *const *out,
                                 const generator **kind, shard_problem_info *info) {
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, out, out != NULL, "is NULL");
    SHARD_REQUIRE_IN(caller, SHARD_ERR_ARGUMENT, name, name != NULL, "is NULL");
    SHARD_CHECK(shard_check_value_type(caller, "type", type));
    return parse_name(name, kind, info);
}

shard_status shard_problem_create(shard_comm *comm, const char *name, shard_type type, shard_dist_matrix **out) {
    if (out) *out = NULL;
    SHARD_REQUIRE_POINTER(comm);
    SHARD_TRACE(comm->context, "name=%s, type=%d", name ? name : "NULL", type);
    SHARD_IN_PHASE(comm->device, SHARD_PHASE_READ);
    const generator *kind = NULL;
    shard_problem_info info = {0};
    SHARD_CHECK(shard_agree(comm, check_create(__func__, name, type, out, &kind, &info)));
    SHARD_CHECK(shard_agree_equal(comm, SHARD_OK, "the problem", (double)(kind - generators)));
    for (int axis = 0; axis < 3; axis++)
        SHARD_CHECK(shard_agree_equal(comm, SHARD_OK, "the grid", (double)info.grid[axis]));
    shard_status status =
        shard_require_room(comm, SHARD_OK, (double)info.rows, (double)info.entries, 0, shard_is_complex(type));
    SHARD_CHECK(shard_blame_file(status, name, 0));
    const int64_t points = info.rows / info.unknowns;
    const int64_t own = share_start(points, comm->rank + 1, comm->size) - share_start(points, comm->rank, comm->size);
    shard_layout *layout = NULL;
    SHARD_CHECK(shard_layout_make(comm, SHARD_OK, own * info.unknowns, &layout));
    shard_file_rows rows = {
        .first_row = layout->first, .rows = layout->count, .columns.wide = info.rows > INT32_MAX, .parts = 1};
    status = generate(kind, &info, comm->device->threads, &rows);
    shard_dist_matrix *a = NULL;
    status = shard_matrix_from_file_rows(layout, status, info.rows, type, &rows, &a);
    if (status == SHARD_OK) status = shard_give_coordinates(&info, a);
    if (status == SHARD_OK && out) *out = a;
    else shard_dist_matrix_destroy(a);
    shard_layout_destroy(layout);
    return status;
}
