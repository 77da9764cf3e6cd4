/* Boxes of any matrix that has coordinates, and when they are chosen. */
#include "plans.h"

#include <math.h>
#include <stdlib.h>

/* Bisection by its definition, which tries every cut. It shares the nodes of part `first` among `parts`. */
static void bisect(int64_t nodes, int dimensions, const double *points, int first, int parts, int *part_of) {
    if (parts == 1) return;
    int axis = 0;
    int64_t count = 0, best = 0;
    double longest = 0, highest_below = -INFINITY;
    for (int k = 0; k < dimensions; k++) {
        double low = INFINITY, high = -INFINITY;
        for (int64_t i = 0; i < nodes; i++)
            if (part_of[i] == first)
                low = fmin(low, points[i * dimensions + k]), high = fmax(high, points[i * dimensions + k]);
        if (high / 2 - low / 2 >= longest) longest = high / 2 - low / 2, axis = k;
    }
    for (int64_t i = 0; i < nodes; i++) count += part_of[i] == first;
    const int lower_parts = parts / 2;
    for (int64_t i = 0; i < nodes; i++) {
        const double at = points[i * dimensions + axis];
        int64_t below = 0;
        for (int64_t j = 0; j < nodes; j++) below += part_of[j] == first && points[j * dimensions + axis] <= at;
        const int64_t gain = llabs(best * parts - count * lower_parts) - llabs(below * parts - count * lower_parts);
        if (gain > 0 || (gain == 0 && below > best)) best = below, highest_below = at;
    }
    for (int64_t i = 0; i < nodes; i++)
        if (part_of[i] == first && points[i * dimensions + axis] > highest_below) part_of[i] += lower_parts;
    bisect(nodes, dimensions, points, first, lower_parts, part_of);
    bisect(nodes, dimensions, points, first + lower_parts, parts - lower_parts, part_of);
}

static double scattered(double u) { return u; }
static double in_few_planes(double u) { return floor(5 * u); }
static double graded(double u) { return pow(10, -300 - 22 * u); }
static double vast(double u) { return (2 * u - 1) * 1.7e308; }
static double at_a_point(double u) { return 0 * u; }

TEST_CPU(boxes_are_those_of_bisection_on_any_split) {
    enum { NODES = 120 };
    static const struct {
        const char *name;
        double (*place)(double u);
        int dimensions, node_rows;
    } cases[] = {{"scattered", scattered, 3, 1},
                 {"in few planes", in_few_planes, 2, 3},
                 {"graded, down to underflow", graded, 1, 2},
                 {"wider than any number", vast, 3, 3},
                 {"all at one point", at_a_point, 2, 1}};
    test_team all = team_of(env);
    for (size_t c = 0; c < COUNT(cases); c++) {
        const int dimensions = cases[c].dimensions, size = cases[c].node_rows;
        const test_team workers = c == 1 ? workers_of(env, &all, 2) : all;
        double points[3 * NODES];
        int part_of[NODES] = {0};
        for (int k = 0; k < dimensions * NODES; k++) points[k] = cases[c].place(shard_problem_random(9, k));
        const ref_matrix line = ref_diagonals((int64_t)size * NODES, -1, 1);
        shard_dist_matrix *a = distribute(&all, &line, SHARD_F64, (test_split)(c % SPLIT_COUNT)).matrix;
        give_points(&all, a, NODES, dimensions, points);
        shard_redistribution_info info;
        plan_for(a, workers.comm, SHARD_PARTITION_BOXES, &info);
        bisect(NODES, dimensions, points, 0, info.ranks, part_of);
        const test_share rows = copy_of(&info, SHARD_F64).rows;
        const int part = c == 1 ? all.rank / 2 : all.rank;
        test_describe("%s", cases[c].name);
        expect_copy(&info, &line, SHARD_F64);
        for (int64_t i = 0; i < rows.count; i++)
            EXPECT_EQ("part", part_of[(info.origins ? info.origins[i] : rows.first + i) / size], part);
        if (c == 0) EXPECT("balanced", llabs(rows.count * all.size - NODES) < 2LL * all.size);
    }
}

enum { SIDE = 18, POINTS = SIDE * SIDE * SIDE };

typedef enum { BY_PLANES, BY_PLANES_BACKWARDS, BY_COLUMNS, AT_RANDOM } numbering;

/* The new number of each point of a cube. The columns are 2 x 2, along z. */
static const int64_t *number_points(numbering how, test_random *random) {
    int64_t *numbers = random_numbering(POINTS, random);
    for (int64_t i = 0, half = SIDE / 2; how != AT_RANDOM && i < POINTS; i++) {
        const int64_t x = i % SIDE, y = i / SIDE % SIDE, z = i / SIDE / SIDE, column = x / half + y / half * 2;
        numbers[i] = how == BY_PLANES    ? i
                     : how == BY_COLUMNS ? ((column * SIDE + z) * half + y % half) * half + x % half
                                         : POINTS - 1 - i;
    }
    return numbers;
}

static shard_dist_matrix *cube(test_team *team, const ref_matrix *a, numbering how, const double steps[3]) {
    const int64_t *numbers = number_points(how, &team->random);
    const ref_matrix moved = renumbered(a, numbers);
    double(*points)[3] = test_alloc(POINTS, sizeof *points);
    for (int64_t i = 0; i < POINTS; i++)
        for (int64_t axis = 0, rest = i; axis < 3; axis++, rest /= SIDE)
            points[numbers[i]][axis] = steps[axis] * (double)(rest % SIDE);
    shard_dist_matrix *matrix = distribute(team, &moved, SHARD_F64, SPLIT_EVEN).matrix;
    give_points(team, matrix, POINTS, 3, points[0]);
    return matrix;
}

TEST_CPU(boxes_are_chosen_where_they_shrink_the_halo) {
    test_team team = team_of(env);
    if (team.size != 4) test_skip("it is for 4 ranks");
    ref_matrix mesh = ref_stencil(SIDE, SIDE, SIDE, 7), indefinite = ref_stencil(SIDE, SIDE, SIDE, 7);
    ref_set_constant(&mesh, SHARD_F64, 6, -1);
    ref_set_constant(&indefinite, SHARD_F64, 0, -1);
    const ref_matrix lower = ref_extract(&mesh, SHARD_LOWER, SHARD_NON_UNIT);
    const struct {
        const char *name;
        const ref_matrix *a;
        double steps[3];
        numbering how;
        bool boxes;
    } cases[] = {
        {"slabs of a cube", &mesh, {0.1, 0.1, 0.1}, BY_PLANES, true},
        {"slabs in falling order", &mesh, {1, 1, 1}, BY_PLANES_BACKWARDS, true},
        {"a random order", &mesh, {1, 1, 1}, AT_RANDOM, true},
        {"boxes that would be the same slabs", &mesh, {1, 1, 3}, BY_PLANES, false},
        {"boxes that would be other slabs", &mesh, {9, 1, 1}, BY_PLANES, false},
        {"rows that are well placed already", &mesh, {1, 1, 1}, BY_COLUMNS, false},
        {"nodes that all tie", &mesh, {0, 0, 0}, AT_RANDOM, false},
        {"a triangular matrix", &lower, {1, 1, 1}, BY_PLANES, false},
        {"a small indefinite matrix", &indefinite, {1, 1, 1}, AT_RANDOM, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        shard_redistribution_info info;
        test_describe("%s", cases[i].name);
        plan_for(cube(&team, cases[i].a, cases[i].how, cases[i].steps), team.comm, SHARD_PARTITION_AUTO, &info);
        EXPECT_EQ("boxes", info.partition == SHARD_PARTITION_BOXES, cases[i].boxes);
        EXPECT_EQ("moved", info.moved, info.partition != SHARD_PARTITION_BLOCKS);
        if (cases[i].boxes) EXPECT_EQ("both sides of two cuts", info.ghosts, 4 * SIDE * SIDE);
    }
}

TEST_CPU(boxes_order_rows_that_came_in_no_order) {
    test_team team = team_of(env);
    if (team.size != 2) test_skip("it is for 2 ranks");
    ref_matrix mesh = ref_stencil(SIDE, SIDE, SIDE, 7);
    ref_set_constant(&mesh, SHARD_F64, 6, -1);
    shard_redistribution_info info;
    shard_dist_matrix_info copy;
    plan_for(cube(&team, &mesh, AT_RANDOM, (double[]){1, 1, 1}), team.comm, SHARD_PARTITION_AUTO, &info);
    EXPECT_EQ("partition", info.partition, SHARD_PARTITION_BOXES);
    MUST(shard_dist_matrix_describe(info.matrix, &copy));
    ref_matrix own = ref_new(copy.local_rows, POINTS, copy.local_entries);
    MUST(shard_dist_matrix_get_csr(info.matrix, own.offsets, own.columns, own.values));
    int64_t band = 0;
    for (int64_t i = 0; i < own.rows; i++)
        for (int64_t k = own.offsets[i]; k < own.offsets[i + 1]; k++) {
            const int64_t column = own.columns[k] - copy.first_row;
            if (column < own.rows && column - i > band) band = column - i;
        }
    EXPECT("neighbours are within a few planes", band < 3LL * SIDE * SIDE);
}
