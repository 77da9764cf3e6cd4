/* The fused vector steps and scalar programs that solvers are made of, through the kernel table. */
#include "fixtures.h"

#include "src/context/context.h"

#include <inttypes.h>

enum { VECTORS = 5, WEIGHTS = 3 };

static const int64_t lengths[] = {0, 1, 3, 17, 64, 255, 1025, 4099, 70001};

static int64_t length_count(const test_env *env) { return test_size(env, COUNT(lengths), COUNT(lengths) - 1); }

static const shard_vector_kernels *kernels(const test_env *env) { return &env->context->device.kernels.vector; }

static shard_scalar *new_scalars(const test_env *env, int64_t count, const ref_value *values) {
    return new_vector(env, SHARD_C64, count, values).values;
}

/* Vectors and scalars in back-end memory, beside what they should hold. */
typedef struct {
    shard_vector_shape shape;
    void *vectors[VECTORS];
    ref_result want[VECTORS];
    const shard_scalar *weights;
    const ref_value *weight_values;
    shard_scalar *dots;
    ref_result want_dots;
} workspace;

static workspace new_workspace(const test_env *env, shard_type type, int64_t length, test_random *random) {
    workspace w = {.shape = {type, length, NULL}, .weight_values = ref_random_values(SHARD_C64, WEIGHTS, random)};
    for (int v = 0; v < VECTORS; v++) {
        /* Odd vectors start one element into their arrays, so they have no more than their type's alignment. */
        ref_value *values = ref_random_values(type, length + 1, random);
        for (int64_t i = 0; v == VECTORS - 1 && i <= length; i++) values[i] = ref_round(type, values[i] + 3);
        w.vectors[v] = (char *)new_vector(env, type, length + v % 2, values).values + v % 2 * ref_size(type);
        w.want[v] = (ref_result){length, values + v % 2, test_alloc(length, sizeof(double))};
        for (int64_t i = 0; i < length; i++) w.want[v].scale[i] = 4;
    }
    w.weights = new_scalars(env, WEIGHTS, w.weight_values);
    w.dots = new_scalars(env, SHARD_MAX_DOTS, NULL);
    w.want_dots =
        (ref_result){0, test_alloc(SHARD_MAX_DOTS, sizeof(ref_value)), test_alloc(SHARD_MAX_DOTS, sizeof(double))};
    return w;
}

static shard_weight random_weight(const workspace *w, ref_value *value, test_random *random) {
    const int64_t which = test_random_below(random, WEIGHTS + 2), sign = test_random_below(random, 3) - 1;
    const shard_weight weight = {sign ? (double)sign : 0.3, which < WEIGHTS ? w->weights + which : NULL};
    *value = weight.constant * (weight.scalar ? w->weight_values[which] : 1);
    if (!ref_is_complex(w->shape.type)) *value = creal(*value);
    return weight;
}

static void expect_dot_of(workspace *w, const ref_result *x, const ref_result *y) {
    const int64_t dot = w->want_dots.length++;
    w->want_dots.values[dot] = ref_dot(x->length, x->values, y->values).values[0];
    for (int64_t i = 0; i < x->length; i++) w->want_dots.scale[dot] += x->scale[i] * y->scale[i];
}

/* Makes a step, and applies it to the expected values. The last vector is never written, and is the only divisor. */
static shard_step random_step(workspace *w, shard_step_kind kind, test_random *random) {
    const int64_t to = test_random_below(random, VECTORS - 1), first = test_random_below(random, VECTORS);
    const int64_t second = kind == SHARD_STEP_DIVIDE ? VECTORS - 1 : test_random_below(random, VECTORS);
    const ref_result *x = &w->want[first], *y = &w->want[second], *out = &w->want[to];
    ref_value a = 0, b = 0;
    shard_step step = {.kind = kind, .out = w->vectors[to]};
    if (kind != SHARD_STEP_SET) step.x = w->vectors[first];
    if (kind > SHARD_STEP_SCALE) step.y = w->vectors[second];
    if (kind <= SHARD_STEP_COMBINE) step.a = random_weight(w, &a, random);
    if (kind == SHARD_STEP_COMBINE) step.b = random_weight(w, &b, random);
    if (kind == SHARD_STEP_DOT) {
        step.out = w->dots + w->want_dots.length;
        expect_dot_of(w, x, y);
        return step;
    }
    for (int64_t i = 0; i < w->shape.length; i++) {
        if (kind == SHARD_STEP_SET) out->values[i] = a;
        else if (kind == SHARD_STEP_MULTIPLY) out->values[i] = ref_multiply(x->values[i], y->values[i]);
        else if (kind == SHARD_STEP_DIVIDE) out->values[i] = x->values[i] / y->values[i];
        else out->values[i] = ref_multiply(a, x->values[i]) + ref_multiply(b, y->values[i]);
        out->scale[i] =
            kind == SHARD_STEP_MULTIPLY ? x->scale[i] * y->scale[i] / 2 : fmax(x->scale[i], y->scale[i]) * 1.5;
    }
    return step;
}

static void expect_workspace(const test_env *env, const workspace *w) {
    for (int v = 0; v < VECTORS; v++)
        EXPECT_RESULT("vector", w->shape.type, read_values(env, w->shape.type, w->shape.length, w->vectors[v]),
                      &w->want[v]);
    const int64_t dots = w->want_dots.length;
    EXPECT_RESULT("dots", w->shape.type, read_values(env, SHARD_C64, dots, w->dots), &w->want_dots);
    EXPECT("other scalars", test_untouched(env, w->dots + dots, (size_t)(SHARD_MAX_DOTS - dots) * sizeof *w->dots));
}

TEST(vector_random_passes) {
    static const ref_value zero = 0;
    for (uint64_t seed = 0; seed < (uint64_t)(length_count(env) * VALUE_TYPES * 7); seed++) {
        const int64_t length = lengths[seed / 7 / VALUE_TYPES], turn = (int64_t)seed % 7;
        if (length > 10000 && turn < 6) continue;
        const size_t mark = test_mark();
        test_random random = {seed};
        workspace w = new_workspace(env, (shard_type)(seed / 7 % VALUE_TYPES), length, &random);
        test_describe("seed %" PRIu64 ", %" PRId64 " of %s", seed, length, shard_type_name(w.shape.type));
        if (seed % 2) w.shape.stop = new_scalars(env, 1, &zero);
        shard_step steps[SHARD_MAX_STEPS];
        const int count = turn == 6 ? SHARD_MAX_STEPS : 1 + (int)test_random_below(&random, 5);
        for (int i = 0; i < count; i++) {
            const int64_t kinds = w.want_dots.length < SHARD_MAX_DOTS ? SHARD_STEP_DOT + 3 : SHARD_STEP_DOT;
            const int64_t kind = i == 0 ? turn : test_random_below(&random, kinds);
            steps[i] = random_step(&w, kind < SHARD_STEP_DOT ? (shard_step_kind)kind : SHARD_STEP_DOT, &random);
        }
        MUST(kernels(env)->pass(&env->context->device, &w.shape, steps, count));
        expect_workspace(env, &w);
        test_release(mark);
    }
}

TEST(vector_dots_are_summed_in_double_and_stored_last) {
    test_random random = {1};
    const int64_t length = test_size(env, 100003, 3001);
    const ref_value two = 2;
    for (int type = 0; type < VALUE_TYPES; type++) {
        test_describe("%s", shard_type_name((shard_type)type));
        /* Squares of these integers are exact in f32, and their sum only in f64. */
        ref_value *values = test_alloc(length, sizeof *values);
        for (int64_t i = 0; i < length; i++) values[i] = (double)test_random_below(&random, 4000);
        const shard_dense x = new_vector(env, (shard_type)type, length, values),
                          y = new_vector(env, x.type, length, NULL);
        shard_scalar *scalar = new_scalars(env, 1, &two);
        const shard_vector_shape shape = {x.type, length, NULL};
        const shard_step steps[] = {{.kind = SHARD_STEP_DOT, .out = scalar, .x = x.values, .y = x.values},
                                    {.kind = SHARD_STEP_SCALE, .out = y.values, .x = x.values, .a = {1, scalar}}};
        MUST(kernels(env)->pass(&env->context->device, &shape, steps, COUNT(steps)));
        EXPECT_NEAR("dot", creal(*read_values(env, SHARD_C64, 1, scalar)),
                    creal(*ref_dot(length, values, values).values), 0);
        for (int64_t i = 0; i < length; i++) values[i] *= 2;
        EXPECT_VALUES("scaled by the old scalar", length, read_vector(env, y), values);
    }
}

TEST(vector_kernels_write_nothing_once_stopped) {
    static const ref_value stopped = 3;
    test_random random = {2};
    shard_device *device = &env->context->device;
    for (int variant = 0; variant < 2 * VALUE_TYPES; variant++) {
        const int64_t length = variant % 2 ? 700 : 0;
        const shard_type type = (shard_type)(variant / 2);
        const shard_vector_shape shape = {type, length, new_scalars(env, 1, &stopped)};
        const shard_basis basis = {new_vector(env, type, length, ref_random_values(type, length, &random)).values,
                                   length, 1};
        const shard_dense out = new_vector(env, type, length, NULL), dot = new_vector(env, SHARD_C64, 1, NULL);
        const shard_step steps[] = {
            {.kind = SHARD_STEP_SET, .out = out.values, .a = {1, NULL}},
            {.kind = SHARD_STEP_DOT, .out = dot.values, .x = basis.vectors, .y = basis.vectors}};
        MUST(kernels(env)->pass(device, &shape, steps, COUNT(steps)));
        MUST(kernels(env)->project(device, &shape, &basis, basis.vectors, dot.values));
        MUST(kernels(env)->expand(device, &shape, &basis, 1, shape.stop, out.values, dot.values));
        EXPECT("vector", vector_untouched(env, out));
        EXPECT("dot", vector_untouched(env, dot));
    }
}

static void check_basis(const test_env *env, shard_type type, int64_t length, int count, test_random *random) {
    test_describe("%d vectors of %" PRId64 " %s", count, length, shard_type_name(type));
    shard_device *device = &env->context->device;
    const shard_vector_shape shape = {type, length, NULL};
    const ref_matrix vectors = ref_from_dense(count, length, ref_random_values(type, count * length, random));
    const shard_dense stored = new_dense(env, type, SHARD_ROW_MAJOR, count, length, 3, vectors.values);
    const shard_basis basis = {stored.values, stored.ld, count};
    const ref_value *w = ref_random_values(type, length, random);
    const shard_dense out = new_vector(env, type, length, w), dots = new_vector(env, SHARD_C64, count, NULL);

    const ref_matrix columns = ref_apply(&vectors, SHARD_OP_TRANSPOSE);
    const ref_matrix adjoint = ref_apply(&columns, SHARD_OP_CONJUGATE_TRANSPOSE);
    const ref_result want_dots = ref_spmv(&adjoint, 1, w, 0, NULL);
    MUST(kernels(env)->project(device, &shape, &basis, out.values, dots.values));
    const ref_value *first_dots = read_vector(env, dots);
    EXPECT_RESULT("projection", type, first_dots, &want_dots);
    MUST(kernels(env)->project(device, &shape, &basis, out.values, dots.values));
    EXPECT_VALUES("projection, a second time", count, read_vector(env, dots), first_dots);

    ref_value *weights = ref_random_values(SHARD_C64, count, random);
    const shard_scalar *weight_scalars = new_scalars(env, count, weights);
    for (int j = 0; j < count; j++) weights[j] = ref_is_complex(type) ? weights[j] : creal(weights[j]);
    shard_scalar *norm = test_random_below(random, 4) ? new_scalars(env, 1, NULL) : NULL;
    MUST(kernels(env)->expand(device, &shape, &basis, -0.5, weight_scalars, out.values, norm));
    const ref_value *got = read_vector(env, out);
    const ref_result want = ref_spmv(&columns, -0.5, weights, 1, w), want_norm = ref_dot(length, got, got);
    EXPECT_RESULT("expansion", type, got, &want);
    if (norm) EXPECT_RESULT("square norm", type, read_values(env, SHARD_C64, 1, norm), &want_norm);
}

TEST(vector_projections_and_expansions) {
    static const int counts[] = {0, 1, 2, 5, 9, 33, 101, SHARD_MAX_BASIS};
    test_random random = {3};
    for (size_t variant = 0; variant < (size_t)length_count(env) * COUNT(counts); variant++) {
        const int64_t length = lengths[variant / COUNT(counts)];
        const int count = counts[variant % COUNT(counts)];
        if (length * count > test_size(env, 360000, 20000)) continue;
        const size_t mark = test_mark();
        check_basis(env, (shard_type)((variant + variant / COUNT(counts)) % VALUE_TYPES), length, count, &random);
        test_release(mark);
    }
}

TEST_EACH_BACKEND(vector_scalar_programs) {
    enum { STOP, A, B, OUT, AFTER, SCALARS };
    static const struct {
        const char *name;
        shard_opcode opcode;
        bool stops;
        ref_value a, b, out;
    } cases[] = {
        {"copy", SHARD_COPY, false, 3 + 4 * I, 0, 3 + 4 * I},
        {"conjugate", SHARD_CONJUGATE, false, 3 + 4 * I, 0, 3 - 4 * I},
        {"modulus without overflow", SHARD_MODULUS, false, 0x3p600 + 0x4p600 * I, 0, 0x5p600},
        {"root of the real part", SHARD_ROOT, false, 9 + 4 * I, 0, 3},
        {"add", SHARD_ADD, false, 3 + 4 * I, 1 - I, 4 + 3 * I},
        {"subtract", SHARD_SUBTRACT, false, 3 + 4 * I, 1 - I, 2 + 5 * I},
        {"multiply", SHARD_MULTIPLY, false, 3 + 4 * I, 1 - I, 7 + I},
        {"divide without overflow", SHARD_DIVIDE, false, 0x7p600 + 0x1p600 * I, 0x1p600 - 0x1p600 * I, 3 + 4 * I},
        {"equal is at most", SHARD_STOP_IF_AT_MOST, true, 2, 2, 0},
        {"greater is not at most", SHARD_STOP_IF_AT_MOST, false, 3, 2, 0},
        {"NaN is not at most", SHARD_STOP_IF_AT_MOST, false, NAN, 2, 0},
        {"NaN is not finite", SHARD_STOP_IF_NONFINITE, true, NAN, 0, 0},
        {"infinity is not finite", SHARD_STOP_IF_NONFINITE, true, -INFINITY, 0, 0},
        {"a large value is finite", SHARD_STOP_IF_NONFINITE, false, 1e308, 0, 0},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const ref_value before[SCALARS] = {[A] = cases[i].a, [B] = cases[i].b};
        shard_instruction program[SHARD_MAX_INSTRUCTIONS] = {{(uint16_t)cases[i].opcode, OUT, A, B}};
        for (int k = 1; k < SHARD_MAX_INSTRUCTIONS; k++) program[k] = (shard_instruction){SHARD_ADD, AFTER, AFTER, B};
        shard_scalar *scalars = new_scalars(env, SCALARS, before);
        MUST(kernels(env)->calculate(&env->context->device, scalars, program, SHARD_MAX_INSTRUCTIONS));
        const ref_value *after = read_values(env, SHARD_C64, SCALARS, scalars);
        EXPECT(cases[i].name, cabs(after[OUT] - cases[i].out) <= 1e-15 * cabs(cases[i].out));
        EXPECT(cases[i].name, after[STOP] == (cases[i].stops ? OUT : 0));
        EXPECT(cases[i].name, after[AFTER] == (cases[i].stops ? 0 : (SHARD_MAX_INSTRUCTIONS - 1) * cases[i].b));
    }
}
