#include "networks.h"

enum { BANDS = 5 };

static int64_t band_of(box shape, int64_t x) { return x * BANDS / shape.nx; }

double uniform(box shape, double faint, int64_t x0, int64_t y0, int64_t x1, int64_t y1) {
    (void)shape, (void)faint, (void)x0, (void)y0, (void)x1, (void)y1;
    return 1;
}

double layers(box shape, double faint, int64_t x0, int64_t y0, int64_t x1, int64_t y1) {
    (void)y0, (void)y1;
    return band_of(shape, x0) % 2 || band_of(shape, x1) % 2 ? faint : 1;
}

/* Every row is about as large as every other. */
double crack(box shape, double faint, int64_t x0, int64_t y0, int64_t x1, int64_t y1) {
    (void)y0, (void)y1;
    return band_of(shape, x0) != band_of(shape, x1) ? faint : 1;
}

double islands(box shape, double faint, int64_t x0, int64_t y0, int64_t x1, int64_t y1) {
    const bool at_an_end = x0 == x1 && (x0 == 0 || x0 == shape.nx - 1);
    return at_an_end || (x0 / 2 == x1 / 2 && y0 / 2 == y1 / 2 && (x0 / 2 + y0 / 2) % 2 == 0) ? 1 : faint;
}

/* Spread evenly over the powers of 2 down to `faint`, within the bands of `crack`. */
double resistors(box shape, double faint, int64_t x0, int64_t y0, int64_t x1, int64_t y1) {
    test_random random = {(uint64_t)((x0 + x1) * 2 * shape.ny + y0 + y1 + 1)};
    const int bits = (int)test_random_below(&random, 1 - ilogb(faint) / 4);
    return fmin(ldexp(1, -bits), crack(shape, faint, x0, y0, x1, y1));
}

ref_matrix network(box shape, conductance *law, double faint, double anchor) {
    ref_matrix a = ref_stencil(shape.nx, shape.ny, shape.nz, 7);
    for (int64_t i = 0; i < a.rows; i++) {
        const int64_t x = i % shape.nx, y = i / shape.nx % shape.ny;
        double sum = x == 0 || x == shape.nx - 1 ? anchor : 0;
        for (int64_t k = a.offsets[i]; k < a.offsets[i + 1]; k++) {
            const int64_t j = a.columns[k];
            if (j == i) continue;
            a.values[k] = -law(shape, faint, x, y, j % shape.nx, j / shape.nx % shape.ny);
            sum -= creal(a.values[k]);
        }
        *diagonal_of(&a, i) = sum;
    }
    return a;
}

static int64_t points_of(box shape) { return shape.nx * shape.ny * shape.nz; }

ref_value *smooth_values(box shape) {
    ref_value *x = test_alloc(points_of(shape), sizeof *x);
    for (int64_t i = 0; i < points_of(shape); i++) {
        const int64_t y = i / shape.nx % shape.ny;
        const double u = (double)(i % shape.nx) / (double)shape.nx, v = (double)y / (double)shape.ny;
        x[i] = 1 + round(16 * (1 + sin(3 * u) * cos(2 * v))) / 32;
    }
    return x;
}

known_system driven(box shape, conductance *law, double faint) {
    known_system s = {network(shape, law, faint, 1), test_alloc(points_of(shape), sizeof *s.x)};
    for (int64_t i = 0; i < s.a.rows; i++) {
        const int64_t x = i % shape.nx, step = law == islands ? x / 2 * 2 * BANDS / shape.nx : band_of(shape, x);
        s.x[i] = 2 - (double)step / 4;
    }
    return s;
}

known_system penalised(box shape, double weight) {
    return (known_system){network(shape, uniform, 1, weight), smooth_values(shape)};
}

/* Each makes a point the mean of two in the next column, so the three have couplings of both signs. */
known_system tied(box shape, double weight) {
    static const double shares[] = {1, -0.5, -0.5};
    const ref_matrix plain = network(shape, uniform, 1, 1);
    const int64_t ties = shape.ny - 1, entries = plain.entries + 9 * ties;
    int64_t *rows = test_alloc(entries, sizeof *rows), *columns = test_alloc(entries, sizeof *columns);
    ref_value *values = test_alloc(entries, sizeof *values), *x = smooth_values(shape);
    const int64_t *row_of = ref_row_indices(&plain);
    int64_t k = 0;
    for (; k < plain.entries; k++) rows[k] = row_of[k], columns[k] = plain.columns[k], values[k] = plain.values[k];
    for (int64_t y = 0; y < ties; y++) {
        const int64_t first = y * shape.nx + shape.nx / 2, points[] = {first, first + 1, first + 1 + shape.nx};
        x[first] = (x[points[1]] + x[points[2]]) / 2;
        for (int i = 0; i < 9; i++, k++)
            rows[k] = points[i / 3], columns[k] = points[i % 3], values[k] = weight * shares[i / 3] * shares[i % 3];
    }
    const ref_matrix a = ref_from_triplets(plain.rows, plain.rows, entries, rows, columns, values);
    return (known_system){ref_summed(&a, SHARD_F64), x};
}

known_system leaking(box shape, double leak) {
    const known_system s = {network(shape, uniform, 1, 0), smooth_values(shape)};
    for (int64_t i = 0; i < s.a.rows; i++) *diagonal_of(&s.a, i) += leak;
    return s;
}

known_system trap(box shape, double ratio) {
    const known_system s = {network(shape, uniform, 1, 1), smooth_values(shape)};
    for (int64_t i = 0; i < s.a.rows; i++) {
        const int64_t inwards = i + (2 * (i % shape.nx) < shape.nx ? 1 : -1);
        for (int64_t k = s.a.offsets[i]; k < s.a.offsets[i + 1]; k++)
            if (s.a.columns[k] == inwards) s.a.values[k] = -ratio;
        *diagonal_of(&s.a, i) += ratio - 1;
    }
    return s;
}

known_system shuffled(known_system s) {
    test_random random = {5};
    int64_t *place = test_alloc(s.a.rows, sizeof *place), *rows = ref_row_indices(&s.a);
    int64_t *columns = test_alloc(s.a.entries, sizeof *columns);
    ref_value *x = test_alloc(s.a.rows, sizeof *x);
    for (int64_t i = 0; i < s.a.rows; i++) {
        const int64_t other = test_random_below(&random, i + 1);
        place[i] = place[other];
        place[other] = i;
    }
    for (int64_t i = 0; i < s.a.rows; i++) x[place[i]] = s.x[i];
    for (int64_t k = 0; k < s.a.entries; k++) rows[k] = place[rows[k]], columns[k] = place[s.a.columns[k]];
    return (known_system){ref_from_triplets(s.a.rows, s.a.rows, s.a.entries, rows, columns, s.a.values), x};
}

known_system in_other_units(known_system s, int bits) {
    for (int64_t i = 0; i < s.a.rows; i++) {
        s.x[i] *= ldexp(1, -bits * (int)(i % 2));
        for (int64_t k = s.a.offsets[i]; k < s.a.offsets[i + 1]; k++)
            s.a.values[k] *= ldexp(1, bits * (int)(i % 2 + s.a.columns[k] % 2));
    }
    return s;
}

problem pose(const test_env *env, known_system s, shard_type type, split how) {
    problem p = distribute(env, &s.a, type, how);
    for (int64_t i = 0; i < s.a.rows; i++) p.exact[i] = ref_is_complex(type) ? s.x[i] * ref_complex(1, 0.5) : s.x[i];
    p.b = multiply(&p, p.exact);
    return p;
}

shard_solver *default_solver(const problem *p, const char *text) {
    test_describe("%lld rows of %s, options '%s'", (long long)p->a.rows, shard_type_name(p->type), text);
    shard_solver_options options = shard_solver_defaults();
    set_options(&options, text);
    shard_solver *solver = NULL;
    MUST(shard_solver_create(p->matrix, &options, &solver));
    return keep_solver(solver);
}

double promised_error(shard_type type) { return type == SHARD_F32 || type == SHARD_C32 ? 3.2e-3 : 1e-4; }
