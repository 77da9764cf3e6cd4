#include "matrices.h"
#include "graphs.h"
#include "vector.h"

#include <math.h>
#include <shard/dist.h>
#include <shard/io.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum { STAR, BOX, BOX_OF_3, SHUFFLED_STAR, CLOUD, RMAT, QUADRATIC_MESH, HUBS } shape;

typedef struct {
    const char *name, *group;
    shape shape;
    int size[3];
    double shift; /* by which the diagonal outweighs the rest of its row; 0 for constant coefficients */
} recipe;

static const recipe recipes[] = {
    {"const7", "constant", STAR, {190, 200, 180}, 0},
    {"const27", "constant", BOX, {120, 130, 110}, 0},
    {"vary7", "general", STAR, {190, 200, 180}, 1e-3},
    {"vary5_2d", "general", STAR, {2100, 2000, 1}, 1e-3},
    {"block3", "general", BOX_OF_3, {60, 62, 58}, 1e-3},
    {"beam3", "general", BOX_OF_3, {12, 12, 700}, 1e-3},
    {"cloud", "general", CLOUD, {2000000, 1, 1}, 1e-3},
    {"rmat", "general", RMAT, {1 << 21, 1, 1}, 1},
    {"small7", "general", STAR, {30, 31, 32}, 1e-3},
    {"poisson7:100", "constant", STAR, {100, 100, 100}, 0},
    {"shuffled7", "other", SHUFFLED_STAR, {150, 160, 140}, 1e-3},
    {"long_rows", "other", HUBS, {2000000, 1, 1}, 1},
    {"chain", "other", STAR, {50000, 1, 1}, 1e-3},
    {"mesh_p2", "other", QUADRATIC_MESH, {48, 48, 48}, 1e-3},
};

static const char nonsymmetric_suffix[] = "_ns";

static const struct {
    const char *name, *members;
} sets[] = {
    {"nine", "constant,general"},
    {"all", "nine,nonsymmetric,other"},
    {"constant", "const7,const27"},
    {"general", "vary7,vary5_2d,block3,beam3,cloud,rmat,small7"},
    {"nonsymmetric", "vary7_ns,vary5_2d_ns,block3_ns,beam3_ns,cloud_ns,rmat_ns,small7_ns"},
    {"other", "shuffled7,long_rows,chain,mesh_p2"},
    {"problems", "poisson7:100"},
};

static const recipe *find_recipe(const char *name) {
    for (const recipe *each = recipes; each < recipes + COUNT(recipes); each++) {
        const size_t length = strlen(each->name);
        if (strncmp(name, each->name, length) != 0) continue;
        if (!name[length] || (each->shift > 0 && strcmp(name + length, nonsymmetric_suffix) == 0)) return each;
    }
    return NULL;
}

static void add_names(bench_names *names, const char *list) {
    while (*list) {
        const size_t length = strcspn(list, ",");
        char *name = memcpy(bench_alloc((int64_t)length + 1, 1), list, length);
        list += length + (list[length] == ',');
        size_t set = 0;
        while (set < COUNT(sets) && strcmp(name, sets[set].name) != 0) set++;
        if (set < COUNT(sets)) {
            add_names(names, sets[set].members);
            free(name);
            continue;
        }
        if (!find_recipe(name) && access(name, R_OK) != 0)
            bench_die("'%s' is neither a readable file nor a matrix that --help lists", name);
        names->names = bench_grow(names->names, names->count + 1, sizeof *names->names);
        names->names[names->count++] = name;
    }
}

bench_names bench_matrix_names(const char *list) {
    bench_names names = {0};
    add_names(&names, list);
    return names;
}

void bench_names_free(bench_names *names) {
    for (int i = 0; i < names->count; i++) free(names->names[i]);
    free(names->names);
}

void bench_print_matrix_names(FILE *stream) {
    for (size_t i = 0; i < COUNT(sets); i++) fprintf(stream, "  %-14s%s\n", sets[i].name, sets[i].members);
}

static bench_csr make_graph(const recipe *how, double scale) {
    const int dimensions = 1 + (how->size[1] > 1) + (how->size[2] > 1);
    int size[3] = {1, 1, 1};
    for (int axis = 0; axis < dimensions; axis++)
        size[axis] = (int)fmax(2, round(how->size[axis] * pow(scale, 1.0 / dimensions)));
    switch (how->shape) {
    case STAR: return bench_graph_grid(size, false, 1);
    case BOX: return bench_graph_grid(size, true, 1);
    case BOX_OF_3: return bench_graph_grid(size, true, 3);
    case SHUFFLED_STAR: return bench_graph_shuffle(bench_graph_grid(size, false, 1));
    case CLOUD: return bench_graph_reverse_cuthill_mckee(bench_graph_cloud(size[0]));
    case RMAT: return bench_graph_rmat((int)lround(log2(size[0])));
    case QUADRATIC_MESH: return bench_graph_reverse_cuthill_mckee(bench_graph_quadratic_mesh(size[0]));
    case HUBS: break;
    }
    return bench_graph_hubs(size[0]);
}

static double edge_weight(int32_t row, int32_t column, bool symmetric) {
    if (symmetric && row > column) return edge_weight(column, row, false);
    return 0.1 + 1.9 * bench_uniform(9, (uint64_t)row << 32 | (uint64_t)column);
}

/* A graph Laplacian. Complex weights turn one way above the diagonal and the other below, which keeps it Hermitian. */
static void add_values(bench_csr *a, double shift, bool symmetric, bool is_complex) {
    int32_t degree = 0;
    for (int32_t i = 0; i < a->rows; i++)
        if (bench_row_length(a, i) - 1 > degree) degree = bench_row_length(a, i) - 1;
    a->values = bench_alloc(bench_entries(a), sizeof(double));
    if (is_complex) a->imaginary = bench_alloc(bench_entries(a), sizeof(double));
#pragma omp parallel for schedule(dynamic, 4096)
    for (int32_t i = 0; i < a->rows; i++) {
        double sum = shift;
        for (int32_t k = a->offsets[i]; k < a->offsets[i + 1]; k++) {
            if (a->columns[k] == i) continue;
            const double weight = shift > 0 ? edge_weight(i, a->columns[k], symmetric) : 1;
            a->values[k] = is_complex ? -0.8 * weight : -weight;
            if (is_complex) a->imaginary[k] = a->columns[k] > i ? 0.6 * weight : -0.6 * weight;
            sum += weight;
        }
        a->values[bench_diagonal(a, i)] = shift > 0 ? sum : degree;
    }
}

static bench_matrix generate(const char *name, const recipe *how, double scale, bool is_complex) {
    const bool symmetric = strcmp(name, how->name) == 0, has_hubs = how->shape == RMAT || how->shape == HUBS;
    bench_matrix matrix = {
        name, symmetric ? how->group : "nonsymmetric", make_graph(how, scale), true, !has_hubs, symmetric && !has_hubs};
    add_values(&matrix.csr, how->shift, symmetric, is_complex);
    return matrix;
}

static bench_csr copy_to_host(const shard_dist_matrix *a, const shard_dist_matrix_info *info) {
    int64_t *offsets = bench_alloc(info->rows + 1, sizeof *offsets);
    int64_t *columns = bench_alloc(info->entries, sizeof *columns);
    const bench_vector values = bench_vector_create(info->type, info->entries);
    bench_must(shard_dist_matrix_get_csr(a, offsets, columns, values.data));
    bench_csr csr = bench_csr_begin(info->rows);
    for (int32_t i = 0; i < csr.rows; i++) csr.offsets[i + 1] = (int32_t)(offsets[i + 1] - offsets[i]);
    bench_csr_reserve(&csr);
    csr.values = bench_alloc(info->entries, sizeof(double));
    if (bench_is_complex(info->type)) csr.imaginary = bench_alloc(info->entries, sizeof(double));
    for (int64_t k = 0; k < info->entries; k++) {
        csr.columns[k] = (int32_t)columns[k];
        bench_set_value(&csr, (int32_t)k, bench_get(values, k));
    }
    free(offsets);
    free(columns);
    free(values.data);
    return csr;
}

static bench_matrix read_file(const char *path, bool is_complex) {
    shard_context_options options = shard_context_defaults();
    options.backend = SHARD_BACKEND_CPU;
    shard_context *context = NULL;
    shard_comm *comm = NULL;
    shard_dist_matrix *a = NULL;
    shard_dist_matrix_info info;
    shard_dist_properties is;
    bench_must(shard_context_create(&options, &context));
    bench_must(shard_comm_create(context, MPI_COMM_SELF, NULL, &comm));
    bench_must(shard_read_matrix(comm, path, is_complex ? SHARD_C64 : SHARD_F64, &a));
    bench_must(shard_dist_matrix_describe(a, &info));
    if (info.rows != info.cols || info.entries == 0) bench_die("%s is empty or not square", path);
    bench_must(shard_dist_matrix_properties(a, &is));
    const char *slash = strrchr(path, '/');
    const bool has_diagonal = is.first_zero_diagonal < 0;
    const bench_matrix matrix = {slash ? slash + 1 : path,
                                 "other",
                                 copy_to_host(a, &info),
                                 has_diagonal,
                                 has_diagonal,
                                 is.hermitian && is.positive_diagonal};
    shard_dist_matrix_destroy(a);
    shard_comm_destroy(comm);
    shard_context_destroy(context);
    return matrix;
}

bench_matrix bench_matrix_load(const char *name, double scale, shard_type type) {
    const recipe *how = find_recipe(name);
    bench_matrix matrix =
        how ? generate(name, how, scale, bench_is_complex(type)) : read_file(name, bench_is_complex(type));
    if (type == SHARD_F64 || type == SHARD_C64) return matrix;
#pragma omp parallel for
    for (int32_t k = 0; k < bench_entries(&matrix.csr); k++) {
        double complex value = bench_value(&matrix.csr, k);
        if (bench_is_narrow(type)) value = fmax(fmin(creal(value) * (type == SHARD_I8 ? 16 : 1), INT8_MAX), -INT8_MAX);
        bench_set_value(&matrix.csr, k, bench_rounded(type, value));
    }
    return matrix;
}
