/* The direct solver on each kind of symmetry. */
#include "problem.h"

static const char *const ways[] = {"precond=direct", "precond=direct serial-direct-limit=0",
                                   "precond=direct serial-direct-limit=0 matching-limit=0"};

static void expect_one_step(const char *name, const problem *p, shard_solver *solver) {
    const solution s = solve_with(p, solver, NULL);
    EXPECT(name, s.result.reason == SHARD_STOP_CONVERGED && s.result.iterations == 1);
    EXPECT_NEAR(name, s.error, 0, 1e-11);
}

TEST(a_direct_solve_follows_values_that_change_their_symmetry) {
    /* In this order, each of them needs more than the factorisation before it. */
    static const struct {
        const char *name;
        double diagonal, beside, skew;
    } stages[] = {{"positive definite", 4, -1, 0},
                  {"negative definite", -4, 1, 0},
                  {"indefinite, with a pivot that is all but zero", 1 + 1e-14, -1, 0},
                  {"no diagonal", 0, 1, 0},
                  {"one entry is not symmetric", 4, -1, 1e-6},
                  {"symmetric again", 4, -1, 0}};
    ref_matrix line = ref_diagonals(12, -1, 1);
    ref_set_constant(&line, SHARD_F64, 4, -1);
    problem p = distribute(env, &line, SHARD_F64, EVEN);
    if (!has_direct(&p)) test_skip("this build has no MUMPS");
    for (size_t way = 0; way < COUNT(ways); way++) {
        shard_solver *solver = new_solver(&p, ways[way]);
        for (size_t i = 0; i < COUNT(stages); i++) {
            ref_set_constant(&p.a, SHARD_F64, stages[i].diagonal, stages[i].beside);
            p.a.values[1] += stages[i].skew;
            update_values(&p);
            expect_one_step(stages[i].name, &p, solver);
        }
    }
}

TEST(a_direct_solve_tells_complex_symmetric_from_hermitian) {
    ref_matrix symmetric = ref_stencil(5, 5, 1, 7);
    ref_set_constant(&symmetric, SHARD_C64, ref_complex(3, 1), ref_complex(-0.8, 0.6));
    const ref_matrix cases[] = {symmetric, hermitian_grid(5, SHARD_C64, 0)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const problem p = distribute(env, &cases[i], SHARD_C64, EVEN);
        if (!has_direct(&p)) test_skip("this build has no MUMPS");
        expect_one_step(i ? "Hermitian" : "symmetric", &p, new_solver(&p, ways[i]));
    }
}
