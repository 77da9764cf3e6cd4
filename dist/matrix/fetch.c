/* Fetching other ranks' rows. */
#include "dist_matrix.h"

#include <stdlib.h>
#include <string.h>

/* Rows on their way back: a length for each, and the rest for each entry. */
typedef struct {
    int64_t *lengths, *columns;
    char *values;
    int *requesters;
    int64_t entries;
} answers;

static shard_status answer(const shard_route *route, const int64_t *asked, int64_t first, const shard_host_rows *mine,
                           size_t bytes, answers *out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(out->lengths, route->from.items));
    for (int64_t i = 0; i < route->from.items; i++) {
        out->lengths[i] = mine->offsets[asked[i] - first + 1] - mine->offsets[asked[i] - first];
        out->entries += out->lengths[i];
    }
    SHARD_CHECK(SHARD_HOST_ALLOC(out->columns, out->entries));
    SHARD_CHECK(SHARD_HOST_ALLOC(out->requesters, out->entries));
    SHARD_CHECK(shard_host_alloc(out->entries, bytes, (void *)&out->values));
    int64_t place = 0;
    for (int peer = 0; peer < route->from.count; peer++)
        for (int64_t i = route->from.starts[peer]; i < route->from.starts[peer + 1]; i++)
            for (int64_t k = mine->offsets[asked[i] - first], end = k + out->lengths[i]; k < end; k++, place++) {
                out->columns[place] = mine->columns[k];
                out->requesters[place] = route->from.ranks[peer];
                memcpy(out->values + (size_t)place * bytes, (const char *)mine->values + (size_t)k * bytes, bytes);
            }
    return SHARD_OK;
}

/* The rows arrive in the order in which the requests were sent. */
static shard_status arrange(const shard_route *route, const answers *arrived, size_t bytes, shard_host_rows *out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(out->offsets, out->rows + 1));
    for (int64_t i = 0; i < out->rows; i++) out->offsets[i + 1] = out->offsets[i] + arrived->lengths[i];
    SHARD_CHECK(SHARD_HOST_ALLOC(out->columns, out->offsets[out->rows]));
    SHARD_CHECK(shard_host_alloc(out->offsets[out->rows], bytes, (void *)&out->values));
    for (int64_t sent = 0, from = 0; sent < out->rows; sent++) {
        const int64_t row = route->order ? route->order[sent] : sent, to = out->offsets[row];
        const size_t length = (size_t)arrived->lengths[row];
        memcpy(out->columns + to, arrived->columns + from, length * sizeof *out->columns);
        memcpy((char *)out->values + (size_t)to * bytes, arrived->values + (size_t)from * bytes, length * bytes);
        from += arrived->lengths[row];
    }
    return SHARD_OK;
}

static void free_answers(const answers *list) {
    free(list->lengths);
    free(list->columns);
    free(list->values);
    free(list->requesters);
}

shard_status shard_fetch_rows(const shard_layout *layout, shard_status status, const shard_host_rows *mine,
                              shard_type type, int64_t count, const int64_t *wanted, shard_host_rows *out) {
    const size_t bytes = shard_type_size(type);
    shard_route requests = {0}, entries = {0};
    answers sent = {0}, arrived = {0};
    int64_t *asked = NULL;
    out->rows = count;
    SHARD_TRY(shard_route_to_owners(layout, status, count, wanted, &requests));
    SHARD_TRY(shard_route_send(&requests, status, sizeof *wanted, wanted, (void *)&asked));
    status = answer(&requests, asked, layout->first, mine, bytes, &sent);
    SHARD_TRY(shard_route_reply(&requests, status, sizeof *sent.lengths, sent.lengths, (void *)&arrived.lengths));
    SHARD_TRY(shard_route_create(layout->comm, status, sent.entries, sent.requesters, &entries));
    SHARD_TRY(shard_route_send(&entries, status, sizeof *sent.columns, sent.columns, (void *)&arrived.columns));
    SHARD_TRY(shard_route_send(&entries, status, bytes, sent.values, (void *)&arrived.values));
    status = shard_agree(layout->comm, arrange(&requests, &arrived, bytes, out));
done:
    free(asked);
    free_answers(&sent);
    free_answers(&arrived);
    shard_route_free(&requests);
    shard_route_free(&entries);
    return status;
}
