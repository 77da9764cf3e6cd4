#include "ordered_sum.h"

#include "comm.h"

/* The round among the ranks [*first, *first + *size), which become those of the rank's own part. */
static shard_sum_round split(int rank, int *first, int *size) {
    int64_t largest = 1;
    while (largest * SHARD_SUM_PARTS < *size) largest *= SHARD_SUM_PARTS;
    shard_sum_round round = {.parts = (int)((*size + largest - 1) / largest)};
    int starts[SHARD_SUM_PARTS + 1] = {0};
    for (int j = 0; j <= round.parts; j++) starts[j] = *first + (int)((int64_t)j * *size / round.parts);
    while (starts[round.own + 1] <= rank) round.own++;
    *first = starts[round.own];
    *size = starts[round.own + 1] - *first;
    for (int j = 0; j < round.parts; j++) {
        const int members = starts[j + 1] - starts[j], place = rank - *first;
        round.from[j] = starts[j] + (place < members ? place : place - members);
        for (int served = place; j != round.own && served < members; served += *size)
            round.to[round.targets++] = starts[j] + served;
    }
    return round;
}

shard_sum_plan shard_plan_sums(int rank, int size) {
    shard_sum_plan plan = {0};
    for (int first = 0; size > 1; plan.count++) {
        for (int i = plan.count; i > 0; i--) plan.rounds[i] = plan.rounds[i - 1];
        plan.rounds[0] = split(rank, &first, &size);
    }
    return plan;
}

/* Two ranks meet in one round at most, so one tag serves all. */
static void post(shard_host_sum *sum, const shard_sum_round *round) {
    sum->posted = 0;
    for (int j = 0; j < round->parts && sum->code == MPI_SUCCESS; j++)
        if (j != round->own)
            sum->code = MPI_Irecv(sum->parts + (ptrdiff_t)j * sum->count, sum->count, MPI_DOUBLE, round->from[j],
                                  SHARD_TAG_SUM, sum->mpi, &sum->requests[sum->posted++]);
    for (int i = 0; i < round->targets && sum->code == MPI_SUCCESS; i++)
        sum->code = MPI_Isend(sum->values, sum->count, MPI_DOUBLE, round->to[i], SHARD_TAG_SUM, sum->mpi,
                              &sum->requests[sum->posted++]);
}

void shard_host_sum_begin(shard_host_sum *sum) {
    sum->code = MPI_SUCCESS;
    if (sum->plan->count > 0) post(sum, sum->plan->rounds);
}

int shard_host_sum_end(shard_host_sum *sum) {
    SHARD_COUNT(SHARD_COUNT_REDUCTIONS, 1);
    SHARD_WAITING();
    for (int i = 0; i < sum->plan->count; i++) {
        const shard_sum_round *round = &sum->plan->rounds[i];
        if (i > 0) post(sum, round);
        if (sum->code == MPI_SUCCESS) sum->code = MPI_Waitall(sum->posted, sum->requests, MPI_STATUSES_IGNORE);
        if (sum->code != MPI_SUCCESS) break;
        const shard_sum_parts parts = {sum->values, sum->parts, sum->count, round->parts, round->own};
        for (int k = 0; k < sum->count; k++) shard_add_parts(&parts, k);
    }
    return sum->code;
}
