/* The jobs of table/coarsen.h that gather nodes into aggregates. */
#ifndef SHARD_COARSEN_NODES_H
#define SHARD_COARSEN_NODES_H

#include "coarsen_rows.h"

/* One of `count` that take an item's entries in turn. */
typedef struct {
    int number, count;
} shard_lane;

/* What turns an entry of the node's row into a coupling, if there are `signs`. */
SHARD_INLINE shard_scalar shard_opposing(shard_type type, const shard_node_couplings *of, int64_t node) {
    return of->signs ? shard_with_phase(type, -1, shard_value_at(type, of->signs, node)) : shard_scalar_of(1, 0);
}

/* Of the block that starts at `entry` of the node's first row. With `signs`, it may be negative. */
SHARD_INLINE double shard_coupling(shard_type type, const shard_node_couplings *of, const shard_csr_view *a,
                                   shard_scalar opposing, shard_span row, int64_t entry) {
    const int block = of->block;
    if (of->signs) return shard_times(type, opposing, shard_get(type, a, entry)).re;
    if (block == 1) return shard_modulus(type, shard_get(type, a, entry));
    double moduli = 0;
    for (int i = 0; i < block; i++, entry += row.end - row.begin) {
        double in_row = 0;
        for (int j = 0; j < block; j++) in_row += shard_modulus(type, shard_get(type, a, entry + j));
        moduli += in_row;
    }
    return moduli;
}

/* A coupling above this share of its row's largest is strong whatever the rest of the row. */
#define SHARD_ALWAYS_STRONG 0.6

/* In a stretched, discontinuous or higher-order cell, entries of the diagonal's sign cancel couplings of about their
 * own size, along which the error need not be smooth. Gives what a strong coupling must exceed, which without such
 * entries is the `usual` share of the row's `largest`. `least` is the most negative coupling, or 0. */
SHARD_INLINE double shard_strong_bar(double usual, double largest, double least) {
    const double cancelled = -1.2 * least, low = usual * largest, high = SHARD_ALWAYS_STRONG * largest;
    return cancelled < low ? low : cancelled < high ? cancelled : high;
}

SHARD_INLINE int64_t shard_scale_nodes(shard_type type, const shard_scale_nodes_args *job, int64_t node) {
    const double dominance = 5, usual = 0.35;
    const int block = job->couplings.block;
    const shard_scalar opposing = shard_opposing(type, &job->couplings, node);
    double largest = 0, least = 0, all = 0, others = 0;
    int64_t length = 0;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *a = side == 0 ? &job->couplings.a.interior : &job->couplings.a.boundary;
        const shard_span row = shard_span_of(a, node * block);
        length += row.end - row.begin;
        for (int64_t k = row.begin; k < row.end; k += block) {
            const double coupling = shard_coupling(type, &job->couplings, a, opposing, row, k);
            const bool is_other = side == 1 || shard_columns_of(a)[k] != node * block;
            const double off_diagonal = coupling * is_other;
            all += fabs(coupling);
            others += fabs(off_diagonal);
            largest = off_diagonal > largest ? off_diagonal : largest;
            least = off_diagonal < least ? off_diagonal : least;
        }
    }
    if (job->cancel && least < 0) largest = shard_strong_bar(usual, largest, least) / usual;
    job->scales[node] = largest > 0 && all - others < dominance * others ? 1 / sqrt(largest) : 0;
    length /= block;
    return (double)length > job->hub_blocks ? length * length : 0;
}

SHARD_INLINE int64_t shard_measure_couplings(shard_type type, const shard_measure_couplings_args *job, int64_t node,
                                             shard_lane lane) {
    const shard_csr_view *a = &job->couplings.a.interior;
    const int block = job->couplings.block;
    const shard_span row = shard_span_of(a, node * block);
    const shard_scalar opposing = shard_opposing(type, &job->couplings, node);
    const double scale = job->scales[node];
    float *strengths = (float *)job->graph.values;
    const int64_t first = row.begin / block / block, length = (row.end - row.begin) / block;
    for (int64_t i = lane.number; i < length; i += lane.count) {
        const int64_t k = row.begin + i * block, place = first + i;
        const int32_t other = shard_columns_of(a)[k] / block;
        const double coupling = shard_coupling(type, &job->couplings, a, opposing, row, k);
        const double strength = coupling * scale * job->scales[other];
        strengths[place] = other == node ? FLT_MAX : (float)(strength > 0 ? strength : 0);
        if (block > 1) shard_columns_of(&job->graph)[place] = other;
    }
    if (block == 1 || lane.number > 0) return 0;
    if (node == 0) shard_ints_set(job->graph.offsets, 0, 0);
    shard_ints_set(job->graph.offsets, node + 1, first + length);
    return 0;
}

SHARD_INLINE int64_t shard_mirror_couplings(shard_type type, const shard_mirror_couplings_args *job, int64_t node,
                                            shard_lane lane) {
    (void)type;
    const shard_span strong = shard_span_of(&job->strong, node);
    const int32_t *columns = shard_columns_of(&job->graph);
    float *strengths = (float *)job->graph.values;
    for (int64_t k = strong.begin + lane.number; k < strong.end; k += lane.count) {
        const float strength = ((const float *)job->strong.values)[k];
        const shard_span row = shard_span_of(&job->graph, shard_columns_of(&job->strong)[k]);
        int64_t entry = row.begin; /* a search whose steps do not depend on what it finds */
        for (int64_t left = row.end - row.begin; left > 1; left -= left / 2)
            entry += columns[entry + left / 2] <= node ? left / 2 : 0;
        if (columns[entry] == node && strengths[entry] < strength) strengths[entry] = strength;
    }
    return 0;
}

/* A node that is bound far more tightly elsewhere, as to another rank, would tie its stiff region to the aggregate. The
 * coarse levels could then not move that region alone, and its error would hardly show in any residual. */
SHARD_INLINE int64_t shard_join_aggregates(shard_type type, const shard_join_aggregates_args *job, int64_t node) {
    (void)type;
    const double least_share = 1e-3;
    int32_t label = job->labels[node];
    if (label < 0) {
        const shard_span row = shard_span_of(&job->graph, node);
        float strongest = 0;
        int32_t partner = (int32_t)node;
        for (int64_t k = row.begin; k < row.end; k++) {
            const int32_t other = shard_columns_of(&job->graph)[k];
            const float strength = ((const float *)job->graph.values)[k] * (float)(job->labels[other] >= 0);
            partner ^= (partner ^ other) & -(int32_t)(strength > strongest); /* a branch here could not be predicted */
            strongest = strength > strongest ? strength : strongest;
        }
        if (strongest * job->scales[node] >= least_share * job->scales[partner]) label = job->labels[partner];
    }
    job->new_labels[node] = label;
    return 0;
}

SHARD_INLINE int64_t shard_flag_nodes(shard_type type, const shard_flag_nodes_args *job, int64_t node) {
    (void)type;
    if (job->labels[node] < 0 && job->scales[node] > 0) job->labels[node] = (int32_t)node;
    job->roots[node] = job->labels[node] == node;
    job->members[node] = job->labels[node] >= 0;
    return 0;
}

SHARD_INLINE int64_t shard_start_tentative(shard_type type, const shard_start_tentative_args *job, int64_t node) {
    const int block = job->block, vectors = job->vectors;
    const int32_t root = job->labels[node], aggregate = root < 0 ? job->aggregates : job->roots[root];
    job->labels[node] = aggregate;
    int64_t entry = (int64_t)job->members[node] * block * vectors;
    if (node == 0) shard_ints_set(job->tentative.offsets, 0, 0);
    for (int i = 0; i < block; i++) {
        for (int j = 0; root >= 0 && j < vectors; j++, entry++) {
            shard_columns_of(&job->tentative)[entry] = aggregate * vectors + j;
            shard_put(type, &job->tentative, entry, shard_scalar_of(1, 0));
        }
        shard_ints_set(job->tentative.offsets, node * block + i + 1, entry);
    }
    return 0;
}

/* The order in which nodes may become roots: no two below 2^31 have the same, and all are below 2^31. */
SHARD_INLINE uint32_t shard_root_priority(uint32_t node) {
    const uint32_t mask = INT32_MAX;
    for (int round = 0; round < 2; round++) node = ((node ^ node >> 15) * 0x2c1b3c6dU + 1) & mask;
    return node ^ node >> 15;
}

#endif
