/* Linear operators: matrices, callbacks, sums, products, and Krylov methods of fixed length. */
#include "parts.h"

#include <stdio.h>

static unsigned traits_of(const shard_linop *op) {
    shard_linop_info info;
    MUST(shard_linop_describe(op, &info));
    return info.traits;
}

static shard_linop *wrapped(const problem *p, shard_operator callback, unsigned traits) {
    shard_linop *op = NULL;
    MUST(shard_linop_from_callback(p->layout, NULL, p->type, callback, traits, &op));
    return keep_linop(op);
}

TEST(operators_nest_and_see_new_values) {
    for (size_t i = 0; i < 4; i++) {
        problem p = small_problem(env, i, false);
        const shard_op op = i % 2 ? SHARD_OP_TRANSPOSE : SHARD_OP_CONJUGATE_TRANSPOSE;
        shard_linop *a = linop_of(&p, SHARD_OP_NONE), *turned = linop_of(&p, op), *all = NULL;
        shard_linop *terms[] = {product_of(turned, a), wrapped(&p, callback_for(a), SHARD_LINEAR), turned};
        MUST(shard_linop_sum(3, (double[]){-0.5, 3, 1}, terms, &all));
        keep_linop(all);
        scale_values(&p, 2);
        const ref_matrix t = ref_apply(&p.a, op);
        const ref_value *third = ref_spmv(&t, 1, p.exact, 0, NULL).values;
        EXPECT_CLOSE("the sum", &p, applied(&p, all, p.exact),
                     ref_spmv(&t, -0.5, p.b, 1, combined(&p, 3, p.b, third)).values);
        EXPECT_EQ("its traits", traits_of(all), SHARD_LINEAR);
        EXPECT_EQ("with a part that varies", traits_of(sum_of(NULL, a, steps_of(a, NULL, SHARD_METHOD_CG, 1))),
                  SHARD_COMMUNICATES);
        MUST(shard_linop_declare_definite(all));
        EXPECT_EQ("as declared", traits_of(all), SHARD_LINEAR | SHARD_DEFINITE);
    }
}

TEST(operators_take_blocks_of_vectors_wherever_they_are) {
    for (size_t i = 0; i < 4; i++) {
        const problem p = small_problem(env, i, false);
        const bool x_on_host = i & 1, y_on_host = i & 2;
        shard_linop *twice = NULL;
        MUST(shard_linop_sum(1, (double[]){2}, (shard_linop *[]){linop_of(&p, SHARD_OP_NONE)}, &twice));
        keep_linop(twice);
        for (int count = 1; count <= 2; count++) {
            const ref_value *x[] = {p.exact, p.b};
            const shard_dense y = batch_of(&p, count, (const ref_value *[]){NULL, NULL}, y_on_host);
            MUST(shard_linop_apply(twice, batch_of(&p, count, x, x_on_host), y));
            for (int j = 0; j < count; j++)
                EXPECT_CLOSE("y", &p, batch_vector(&p, y, j, y_on_host), combined(&p, 2, multiply(&p, x[j]), NULL));
        }
    }
}

/* R^T R keeps the rows that R selects: here the first of each rank's. */
TEST(operators_may_be_oblong_and_outlive_their_parts) {
    const problem p = small_problem(env, 3, false);
    shard_dist_matrix *r = NULL;
    shard_linop *parts[2] = {NULL}, *both = NULL, *refused = NULL;
    shard_linop_info info;
    MUST(shard_dist_matrix_selection(p.layout, p.type, p.count > 0, &p.first, &r));
    MUST(shard_linop_from_matrix(r, SHARD_OP_TRANSPOSE, &parts[0]));
    MUST(shard_linop_from_matrix(r, SHARD_OP_NONE, &parts[1]));
    shard_dist_matrix_destroy(r);
    MUST(shard_linop_describe(parts[1], &info));
    EXPECT("the shape", info.local_rows == (p.count > 0) && info.local_cols == p.count && info.type == p.type);
    expect_same_error("a sum", shard_linop_sum(2, NULL, parts, &refused), SHARD_ERR_SIZE, "numbers 0 and 1");
    expect_same_error("a product", shard_linop_product(2, (shard_linop *[]){parts[1], parts[1]}, &refused),
                      SHARD_ERR_SIZE, "do not match");
    expect_same_error("steps", shard_linop_from_krylov(parts[1], NULL, SHARD_METHOD_CG, 1, &refused), SHARD_ERR_SIZE,
                      "square");
    EXPECT_ERROR(shard_linop_declare_definite(parts[1]), SHARD_ERR_SIZE, "square");
    MUST(shard_linop_product(2, parts, &both));
    shard_linop_destroy(parts[0]);
    shard_linop_destroy(parts[1]);
    const ref_value *y = applied(&p, keep_linop(both), p.exact);
    for (int64_t i = p.first; i < p.first + p.count; i++) EXPECT("y", y[i] == (i == p.first ? p.exact[i] : 0));
}

static int fail_on_the_last_rank(void *user, const void *x, void *y) {
    (void)user, (void)x, (void)y;
    return world_rank() == world_size() - 1 ? 7 : 0;
}

TEST(operators_refuse_on_all_ranks_what_one_gets_wrong) {
    const problem p = small_problem(env, 0, true), other = small_problem(env, 0, true);
    const bool last = p.rank == p.ranks - 1;
    shard_linop *a = linop_of(&p, SHARD_OP_NONE), *cg = steps_of(a, NULL, SHARD_METHOD_CG, 1), *out = a;
    expect_same_error("a NULL factor", shard_linop_product(2, (shard_linop *[]){a, last ? NULL : a}, &out),
                      SHARD_ERR_ARGUMENT, "number 1");
    EXPECT("out", out == NULL);
    expect_same_error("a stranger",
                      shard_linop_sum(2, NULL, (shard_linop *[]){a, linop_of(&other, SHARD_OP_NONE)}, &out),
                      SHARD_ERR_ARGUMENT, "communicator");
    EXPECT_ERROR(shard_linop_product(0, &a, &out), SHARD_ERR_ARGUMENT, "no operators");
    expect_same_error("op", shard_linop_from_matrix(p.matrix, last ? (shard_op)3 : SHARD_OP_NONE, &out),
                      SHARD_ERR_ARGUMENT, "'op'");
    expect_same_error("no function", shard_linop_from_callback(p.layout, NULL, p.type, (shard_operator){0}, 0, &out),
                      SHARD_ERR_ARGUMENT, "no function");
    expect_same_error("traits", shard_linop_from_callback(p.layout, NULL, p.type, callback_for(a), last ? 8 : 0, &out),
                      SHARD_ERR_ARGUMENT, "traits");
    expect_same_error("steps", shard_linop_from_krylov(a, NULL, SHARD_METHOD_CG, last ? 51 : 1, &out),
                      SHARD_ERR_ARGUMENT, "from 1 to 50");
    expect_same_error("auto", shard_linop_from_krylov(a, NULL, SHARD_METHOD_AUTO, 1, &out), SHARD_ERR_ARGUMENT,
                      "name a method");

    const shard_dense x = scatter(&p, p.b), y = scatter(&p, NULL);
    expect_same_error("in place", shard_linop_apply(cg, x, last ? x : y), SHARD_ERR_ARGUMENT, "overlaps");
    shard_linop *failing = wrapped(&p, (shard_operator){fail_on_the_last_rank, NULL}, 0);
    expect_same_error("a callback", shard_linop_apply(product_of(a, failing), x, y), SHARD_ERR_CALLBACK, "returned 7");
    expect_same_error("one within steps", shard_linop_apply(steps_of(a, failing, SHARD_METHOD_CG, 2), x, y),
                      SHARD_ERR_CALLBACK, "returned 7");
    EXPECT_STATUS("a neighbourly call", shard_linop_apply(a, x, last ? x : y), last ? SHARD_ERR_ARGUMENT : SHARD_OK);
    if (p.ranks > 1)
        expect_same_error("the next collective one", shard_linop_apply(cg, x, y), SHARD_ERR_ARGUMENT, "overlaps");
    EXPECT_CLOSE("afterwards", &p, applied(&p, a, p.exact), p.b);
}

static const struct {
    shard_method method;
    const char *name;
} methods[] = {{SHARD_METHOD_CG, "cg"},
               {SHARD_METHOD_MINRES, "minres"},
               {SHARD_METHOD_BICGSTAB, "bicgstab"},
               {SHARD_METHOD_GMRES, "gmres"}};

TEST(operators_of_fixed_length_take_the_steps_of_a_solver) {
    static const char *const preconds[] = {"precond=jacobi", "precond=none", "precond=ic0"};
    for (size_t i = 0; i < (env->small ? 1 : COUNT(preconds)) * COUNT(methods); i++) {
        const size_t m = i % COUNT(methods);
        const problem p = small_problem(env, i + i / 4, true);
        const char *precond = preconds[i % COUNT(preconds)];
        shard_linop *op = steps_of(linop_of(&p, SHARD_OP_NONE), shard_preconditioner_linop(new_precond(&p, precond)),
                                   methods[m].method, 2);
        char text[96];
        snprintf(text, sizeof text, "solver=%s %s rtol=0 max-iterations=2", methods[m].name, precond);
        const ref_value *want = solve(&p, text).x, *zero = combined(&p, 0, p.b, NULL);
        EXPECT_CLOSE("y", &p, applied(&p, op, p.b), want);
        EXPECT_CLOSE("from zero", &p, applied(&p, op, zero), zero);
        ref_value *spoilt = combined(&p, 1, p.b, NULL);
        spoilt[1] = NAN;
        EXPECT("a NaN is passed on", isnan(creal(applied(&p, op, spoilt)[1])));
        for (int sign = -1; sign <= 1; sign += 2) {
            const double scale = ldexp(1, sign * (tolerance_of(p.type) > 1e-6 ? 30 : 300));
            EXPECT_CLOSE("at another scale", &p, applied(&p, op, combined(&p, scale, p.b, NULL)),
                         combined(&p, scale, want, NULL));
        }
    }
}

TEST(operators_of_fixed_length_may_converge_before_their_last_step) {
    for (size_t i = 0; i < COUNT(methods); i++) {
        ref_matrix a = ref_diagonals(8, 0, 0);
        ref_set_constant(&a, type_for(i), 4, 0);
        const problem p = distribute_small(env, &a, type_for(i), (split)i);
        test_describe("%s", methods[i].name);
        EXPECT_CLOSE("y", &p, applied(&p, steps_of(linop_of(&p, SHARD_OP_NONE), NULL, methods[i].method, 4), p.b),
                     p.exact);
    }
}

TEST(operators_of_fixed_length_nest_as_preconditioners) {
    for (size_t i = 0; i < COUNT(methods); i++) {
        const problem p = small_problem(env, i, true);
        shard_linop *a = linop_of(&p, SHARD_OP_NONE);
        shard_solver *solver = new_solver(&p, "check-error=no");
        MUST(shard_solver_set_preconditioner(
            solver, steps_of(a, steps_of(a, NULL, methods[i].method, 3), SHARD_METHOD_GMRES, 3)));
        const solution s = solve_with(&p, solver, NULL);
        EXPECT("flexible GMRES", uses(&s, "gmres", "user") && s.result.iterations <= 4);
        EXPECT_CLOSE("x", &p, s.x, p.exact);
    }
}
