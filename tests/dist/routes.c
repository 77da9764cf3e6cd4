/* The set-up traffic that files and solvers build on. */
#include "ranks.h"

#include "dist/matrix/dist_matrix.h"

#include <stdlib.h>

/* Enough items for several rounds, in no order. Each says where it came from. */
TEST_CPU(route_delivers_by_source_and_position_and_replies) {
    const test_team team = team_of(env);
    const int64_t count = team.rank == 1 ? 0 : 300000;
    int *owners = test_alloc(count, sizeof *owners);
    int64_t *items = test_alloc(count, sizeof *items), *arrived = NULL, *replies = NULL, wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        owners[i] = i % 4 ? team.size - 1 : (int)(i / 4 % team.size);
        items[i] = ((int64_t)team.rank * 300000 + i) * team.size + owners[i];
    }
    shard_route route;
    MUST(shard_route_create(team.comm, SHARD_OK, count, owners, &route));
    MUST(shard_route_send(&route, SHARD_OK, sizeof *items, items, (void *)&arrived));
    for (int64_t i = 0; i < route.from.items; i++)
        wrong += arrived[i] % team.size != team.rank || (i > 0 && arrived[i] <= arrived[i - 1]);
    EXPECT_EQ("items astray or out of order", wrong, 0);
    MUST(shard_route_reply(&route, SHARD_OK, sizeof *items, arrived, (void *)&replies));
    EXPECT_INTS("replies", count, replies, items);
    free(arrived);
    free(replies);
    shard_route_free(&route);
}

TEST(route_fetches_rows_of_any_rank) {
    test_team team = team_of(env);
    ref_matrix a = ref_random(40, 55, 3, &team.random);
    ref_set_random(&a, SHARD_C32, &team.random);
    const test_dist dist = distribute(&team, &a, SHARD_C32, SPLIT_UNEVEN);
    const int64_t wanted[] = {39, team.rank, 17, 39, 20 - team.rank};
    shard_host_rows mine = {0}, fetched = {0};
    MUST(shard_dist_host_rows(dist.matrix, &mine));
    MUST(shard_fetch_rows(dist.rows.layout, SHARD_OK, &mine, SHARD_C32, COUNT(wanted), wanted, &fetched));
    const int64_t entries = fetched.offsets[COUNT(wanted)];
    const ref_matrix got = {COUNT(wanted),   a.cols,          entries,
                            fetched.offsets, fetched.columns, ref_unpack(SHARD_C32, entries, fetched.values)};
    for (size_t i = 0; i < COUNT(wanted); i++) {
        const ref_matrix row = ref_rows(&got, (int64_t)i, 1), want = ref_rows(&a, wanted[i], 1);
        EXPECT_MATRIX("a fetched row", &row, &want);
    }
    shard_host_rows_free(&mine);
    shard_host_rows_free(&fetched);
}
