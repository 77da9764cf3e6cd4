#include "spmv_fixture.h"

#include <inttypes.h>

const product_types products[PRODUCTS] = {
    {SHARD_F32, SHARD_F32, SHARD_F32, SHARD_F32},   {SHARD_F64, SHARD_F64, SHARD_F64, SHARD_F64},
    {SHARD_C32, SHARD_C32, SHARD_C32, SHARD_C32},   {SHARD_C64, SHARD_C64, SHARD_C64, SHARD_C64},
    {SHARD_I8, SHARD_I8, SHARD_I32, SHARD_I32},     {SHARD_I8, SHARD_I8, SHARD_F32, SHARD_F32},
    {SHARD_F16, SHARD_F16, SHARD_F32, SHARD_F32},   {SHARD_F16, SHARD_F16, SHARD_F16, SHARD_F32},
    {SHARD_BF16, SHARD_BF16, SHARD_F32, SHARD_F32}, {SHARD_BF16, SHARD_BF16, SHARD_BF16, SHARD_F32},
    {SHARD_F32, SHARD_F64, SHARD_F64, SHARD_F64},   {SHARD_F32, SHARD_C32, SHARD_C32, SHARD_C32},
    {SHARD_F64, SHARD_C64, SHARD_C64, SHARD_C64},   {SHARD_C32, SHARD_C64, SHARD_C64, SHARD_C64},
};

spmv_fixture spmv_prepare(const test_env *env, const char *name, const ref_matrix *a, storage how, product_types types,
                          shard_op op) {
    how.type = types.a;
    test_describe("%s, %" PRId64 " x %" PRId64 ", %s, x %s, y %s, op %d", name, a->rows, a->cols, storage_name(how),
                  shard_type_name(types.x), shard_type_name(types.y), op);
    spmv_fixture fixture = {env, a, place(env, a, how), types, shard_spmv_defaults(), NULL, a->cols, a->rows};
    if (op != SHARD_OP_NONE) {
        fixture.x_length = a->rows;
        fixture.y_length = a->cols;
    }
    fixture.options.op = op;
    fixture.options.x_type = types.x;
    fixture.options.y_type = types.y;
    MUST(shard_spmv_plan_create(fixture.matrix.handle, &fixture.options, &fixture.plan));
    keep_spmv_plan(fixture.plan);
    return fixture;
}

void spmv_check(const spmv_fixture *fixture, ref_value alpha, const ref_value *x, ref_value beta, const ref_value *y) {
    const test_env *env = fixture->env;
    const product_types types = fixture->types;
    const size_t mark = test_mark(), bytes = (size_t)fixture->y_length * ref_size(types.y);
    const void *packed_x = ref_pack(types.x, fixture->x_length, x), *packed_y = ref_pack(types.y, fixture->y_length, y);
    const void *x_values = test_upload(env, packed_x, (size_t)fixture->x_length * ref_size(types.x));
    const shard_dense out = new_vector(env, types.y, fixture->y_length, NULL);
    const void *alpha_argument = scalar_argument(env, types.compute, alpha);
    const void *beta_argument = scalar_argument(env, types.compute, beta), *results[2];
    for (int run = 0; run < 2; run++) {
        MUST(shard_upload(env->context, out.values, packed_y, bytes));
        MUST(shard_spmv(fixture->plan, alpha_argument, shard_dense_vector(types.x, fixture->x_length, x_values),
                        beta_argument, out));
        results[run] = test_download(env, out.values, bytes);
    }
    const ref_matrix a =
        fixture->options.op == SHARD_OP_NONE ? *fixture->a : ref_apply(fixture->a, fixture->options.op);
    const ref_result want = ref_spmv(&a, ref_round(types.compute, alpha), x, ref_round(types.compute, beta), y);
    EXPECT_RESULT("y", types.y, ref_unpack(types.y, fixture->y_length, results[0]), &want);
    EXPECT_BYTES("y, a second time", results[1], results[0], bytes);
    test_release(mark);
}

void spmv_check_random(const spmv_fixture *fixture, ref_value alpha, ref_value beta, test_random *random) {
    const size_t mark = test_mark();
    const ref_value *x = ref_random_values(fixture->types.x, fixture->x_length, random);
    ref_value *y = ref_random_values(fixture->types.y, fixture->y_length, random);
    for (int64_t i = 0; beta == 0 && fixture->types.y != SHARD_I32 && i < fixture->y_length; i++) y[i] = NAN;
    spmv_check(fixture, alpha, x, beta, y);
    test_release(mark);
}
