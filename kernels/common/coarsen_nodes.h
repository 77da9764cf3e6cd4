/* The jobs of table/coarsen.h that gather nodes into aggregates. */
#ifndef SHARD_COARSEN_NODES_H
#define SHARD_COARSEN_NODES_H

#include "coarsen_rows.h"

SHARD_INLINE bool shard_has_whole_blocks(const shard_csr_view *a, int block, int64_t node) {
    const shard_span first = shard_span_of(a, node * block);
    const int32_t *columns = shard_columns_of(a);
    const int64_t length = first.end - first.begin;
    if (length % block != 0) return false;
    for (int i = 1; i < block; i++)
        if (shard_span_of(a, node * block + i).end != first.end + i * length) return false;
    /* Rows are strictly sorted, so a block's two ends vouch for what lies between. */
    for (int64_t k = first.begin; k < first.end; k += block) {
        const int32_t left = columns[k];
        bool whole = left % block == 0;
        for (int i = 0; i < block; i++)
            whole &= columns[k + i * length] == left && columns[k + i * length + block - 1] == left + block - 1;
        if (!whole) return false;
    }
    return true;
}

/* The sum of the moduli in the block that starts at `entry` of the node's first row. */
SHARD_INLINE double shard_block_size(shard_type type, const shard_csr_view *a, int block, shard_span row,
                                     int64_t entry) {
    if (block == 1) return shard_modulus(type, shard_get(type, a, entry));
    double size = 0;
    for (int i = 0; i < block; i++, entry += row.end - row.begin) {
        double in_row = 0;
        for (int j = 0; j < block; j++) in_row += shard_modulus(type, shard_get(type, a, entry + j));
        size += in_row;
    }
    return size;
}

/* What turns an entry of the node's row into a coupling, for a job `by_sign`. */
SHARD_INLINE shard_scalar shard_opposing(shard_type type, const shard_coarsen_job *job, int64_t node) {
    return job->by_sign ? shard_with_phase(type, -1, shard_value_at(type, job->weights, node)) : shard_scalar_of(1, 0);
}

/* It may be negative. */
SHARD_INLINE double shard_coupling(shard_type type, const shard_coarsen_job *job, const shard_csr_view *a,
                                   shard_scalar opposing, shard_span row, int64_t entry) {
    return job->by_sign ? shard_times(type, opposing, shard_get(type, a, entry)).re
                        : shard_block_size(type, a, job->block, row, entry);
}

SHARD_INLINE int64_t shard_scale_node(shard_type type, const shard_coarsen_job *job, int64_t node) {
    const double dominance = 5;
    const int block = job->block;
    const shard_scalar opposing = shard_opposing(type, job, node);
    double largest = 0, all = 0, others = 0;
    int64_t length = 0;
    for (int side = 0; side < 2; side++) {
        const shard_csr_view *a = side == 0 ? &job->a : &job->boundary;
        const shard_span row = shard_span_of(a, node * block);
        length += row.end - row.begin;
        for (int64_t k = row.begin; k < row.end; k += block) {
            const double coupling = shard_coupling(type, job, a, opposing, row, k);
            const bool is_other = side == 1 || shard_columns_of(a)[k] != node * block;
            const double off_diagonal = coupling * is_other;
            all += fabs(coupling);
            others += fabs(off_diagonal);
            largest = off_diagonal > largest ? off_diagonal : largest;
        }
    }
    job->scales[node] = largest > 0 && all - others < dominance * others ? 1 / sqrt(largest) : 0;
    length /= block;
    return (double)length > job->limit ? length * length : 0;
}

SHARD_INLINE void shard_measure_couplings(shard_type type, const shard_coarsen_job *job, int64_t node) {
    const int block = job->block;
    const shard_span row = shard_span_of(&job->a, node * block);
    const shard_scalar opposing = shard_opposing(type, job, node);
    const double scale = job->scales[node];
    float *strengths = (float *)job->graph.values;
    int64_t place = row.begin / block / block;
    if (block > 1 && node == 0) shard_ints_set(job->graph.offsets, 0, 0);
    for (int64_t k = row.begin; k < row.end; k += block, place++) {
        const int32_t other = shard_columns_of(&job->a)[k] / block;
        const double coupling = shard_coupling(type, job, &job->a, opposing, row, k);
        const double strength = coupling * scale * job->scales[other];
        strengths[place] = other == node ? FLT_MAX : (float)(strength > 0 ? strength : 0);
        if (block > 1) shard_columns_of(&job->graph)[place] = other;
    }
    if (block > 1) shard_ints_set(job->graph.offsets, node + 1, place);
    if (!job->boundary_strengths) return;
    const shard_span outer = shard_span_of(&job->boundary, node);
    for (int64_t k = outer.begin; k < outer.end; k++)
        job->boundary_strengths[k] =
            (float)fmax(0, shard_coupling(type, job, &job->boundary, opposing, outer, k) * scale * scale);
}

SHARD_INLINE void shard_mirror_couplings(const shard_coarsen_job *job, int64_t node) {
    const shard_span strong = shard_span_of(&job->graph, node);
    const int32_t *columns = shard_columns_of(&job->out);
    float *strengths = (float *)job->out.values;
    for (int64_t k = strong.begin; k < strong.end; k++) {
        const float strength = ((const float *)job->graph.values)[k];
        const shard_span row = shard_span_of(&job->out, shard_columns_of(&job->graph)[k]);
        int64_t entry = row.begin; /* a search whose steps do not depend on what it finds */
        for (int64_t left = row.end - row.begin; left > 1; left -= left / 2)
            entry += columns[entry + left / 2] <= node ? left / 2 : 0;
        if (columns[entry] == node && strengths[entry] < strength) strengths[entry] = strength;
    }
}

/* A node that is bound far more tightly elsewhere, as to another rank, would tie its stiff region to the aggregate. The
 * coarse levels could then not move that region alone, and its error would hardly show in any residual. */
SHARD_INLINE void shard_join_aggregate(const shard_coarsen_job *job, int64_t node) {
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
}

SHARD_INLINE void shard_flag_node(const shard_coarsen_job *job, int64_t node) {
    if (job->labels[node] < 0 && job->scales[node] > 0) job->labels[node] = (int32_t)node;
    job->roots[node] = job->labels[node] == node;
    job->members[node] = job->labels[node] >= 0;
}

SHARD_INLINE void shard_start_tentative(shard_type type, const shard_coarsen_job *job, int64_t node) {
    const int32_t root = job->labels[node], aggregate = job->roots[root < 0 ? job->count : root];
    job->labels[node] = aggregate;
    int64_t entry = (int64_t)job->members[node] * job->block * job->vectors;
    if (node == 0) shard_ints_set(job->tentative.offsets, 0, 0);
    for (int i = 0; i < job->block; i++) {
        for (int j = 0; root >= 0 && j < job->vectors; j++, entry++) {
            shard_columns_of(&job->tentative)[entry] = aggregate * job->vectors + j;
            shard_put(type, &job->tentative, entry, shard_scalar_of(1, 0));
        }
        shard_ints_set(job->tentative.offsets, node * job->block + i + 1, entry);
    }
}

#endif
