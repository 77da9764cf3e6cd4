/* The fixed order of sums over the ranks. */
#include "ranks.h"

#include "dist/comm/comm.h"

#include <math.h>

/* Of such sizes that any other order rounds differently. */
static double term_of(int rank, int element) {
    test_random random = {(uint64_t)(1 + 1000 * element + rank)};
    return ldexp((double)test_random_below(&random, 1LL << 50) - 0x1p49, (int)test_random_below(&random, 12) - 50);
}

// NOLINTNEXTLINE(misc-no-recursion)
static double sum_by_definition(int first, int ranks, int element) {
    if (ranks == 1) return term_of(first, element);
    const int largest = ranks <= 8 ? 1 : ranks <= 64 ? 8 : ranks <= 512 ? 64 : 512, parts = (ranks - 1) / largest + 1;
    double total = 0;
    for (int j = 0; j < parts; j++)
        total += sum_by_definition(first + j * ranks / parts, (j + 1) * ranks / parts - j * ranks / parts, element);
    return total;
}

static const shard_sum_round *round_that_serves(const shard_sum_plan *plan, int rank) {
    for (const shard_sum_round *round = plan->rounds; round < plan->rounds + plan->count; round++)
        for (int i = 0; i < round->targets; i++)
            if (round->to[i] == rank) return round;
    return NULL;
}

/* What a rank has after its first `rounds`, from the plans alone. */
// NOLINTNEXTLINE(misc-no-recursion)
static double held_by(const shard_sum_plan *plans, int rank, int64_t rounds) {
    if (rounds == 0) return term_of(rank, 0);
    const shard_sum_round *round = &plans[rank].rounds[rounds - 1];
    double total = 0;
    for (int j = 0; j < round->parts; j++) {
        const int from = round->from[j];
        const shard_sum_round *theirs = j == round->own ? round : round_that_serves(&plans[from], rank);
        if (!EXPECT("a receive has its send", theirs != NULL)) test_abandon();
        total += held_by(plans, from, theirs - plans[from].rounds);
    }
    return total;
}

TEST(sums_have_one_order_and_few_rounds_on_any_number_of_ranks) {
    static const int sizes[] = {1, 2, 3, 7, 8, 9, 10, 16, 17, 63, 64, 65, 66, 100, 129, 511, 513};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const int size = sizes[i];
        test_describe("%d ranks", size);
        shard_sum_plan *plans = test_alloc(size, sizeof *plans);
        int64_t unmatched = 0;
        for (int rank = 0; rank < size; rank++) {
            plans[rank] = shard_plan_sums(rank, size);
            EXPECT("rounds", plans[rank].count <= ceil(log2(size) / 3));
            for (int k = 0; k < plans[rank].count; k++)
                unmatched += plans[rank].rounds[k].targets - (plans[rank].rounds[k].parts - 1);
        }
        EXPECT_EQ("sends less receives", unmatched, 0);
        for (int rank = size - 1; rank >= 0; rank -= 1 + size / 70)
            EXPECT_NEAR("the sum", held_by(plans, rank, plans[rank].count), sum_by_definition(0, size, 0), 0);
    }
    EXPECT_EQ("rounds for the most ranks", shard_plan_sums(0, INT32_MAX).count, SHARD_SUM_ROUNDS);
}

TEST(sums_of_real_ranks_have_that_order) {
    enum { SCALARS = 50 };
    const test_team team = team_of(env);
    double terms[2 * SCALARS], want[2 * SCALARS];
    for (int k = 0; k < 2 * SCALARS; k++) {
        terms[k] = term_of(team.rank, k);
        want[k] = sum_by_definition(0, team.size, k);
    }
    shard_scalar *sums = test_upload(env, terms, sizeof terms), first = {terms[0], terms[1]};
    EXPECT_OK(shard_reduce(team.comm, SHARD_OK, sums, SCALARS));
    EXPECT_BYTES("in back-end memory", test_download(env, sums, sizeof want), want, sizeof want);
    EXPECT_OK(shard_sum_on_host(team.comm, SHARD_OK, &first));
    EXPECT_BYTES("with an agreement", &first, want, sizeof first);
    EXPECT_OK(shard_allreduce(team.comm, SHARD_OK, terms, COUNT(terms), MPI_DOUBLE, MPI_SUM));
    EXPECT_BYTES("on the host", terms, want, sizeof want);
}
