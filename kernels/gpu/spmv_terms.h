/* How a workgroup reads a tile's entries, and forms their terms in shared memory. */
#ifndef SHARD_GPU_SPMV_TERMS_H
#define SHARD_GPU_SPMV_TERMS_H

#include "spmv.h"

namespace shard_gpu {

enum class Reading { any_view, plain, runs };

/* Spare threads repeat the tile's last item, so that no load sits behind a branch. */
template <class Stored, class T, int Terms>
SHARD_DEVICE void load_terms(const void *array, int64_t first, int count, T (&out)[Terms]) {
    const Stored *from = static_cast<const Stored *>(array) + first;
    SHARD_UNROLL
    for (int i = 0; i < Terms; i++)
        out[i] = load_once(from + uint32_t(lesser(first_term<Terms>() + i * group_lanes, count - 1)));
}

template <int Terms> SHARD_DEVICE void load_terms(shard_ints array, int64_t first, int count, int64_t (&out)[Terms]) {
    if (array.wide) load_terms<int64_t>(array.data, first, count, out);
    else load_terms<int32_t>(array.data, first, count, out);
}

/* A thread's share of a tile's runs. The lanes of a group hold its pages and its steps' marks between them. */
class RunReader {
  public:
    RunReader() = default;
    SHARD_DEVICE RunReader(const RunsView &runs, uint32_t tile) : codes(runs.codes) {
        const uint32_t group = tile * (block_threads / group_lanes) + threadIdx.x / group_lanes;
        page = load_once(runs.pages + tile * Runs::tile_pages + threadIdx.x % group_lanes);
        marks = load_once(runs.marks + group * Tiles::even_terms + threadIdx.x % Tiles::even_terms);
        first_code = load_once(runs.first_code + group);
    }

    SHARD_DEVICE void read_keys(const int32_t *columns, uint32_t (&key)[Tiles::even_terms]) const {
        uint32_t last = first_code - 1;
        SHARD_UNROLL
        for (uint32_t i = 0; i < Tiles::even_terms; i++) {
            const uint32_t step = shuffle(marks, int(i), group_lanes);
            key[i] = codes[last + __popc(step << Runs::key_less_column())];
            last += __popc(step);
        }
        SHARD_UNROLL
        for (uint32_t &code : key) code += shuffle(page, int(code >> Runs::page_bits), group_lanes);
        if (page != Runs::too_many_pages) return;
        SHARD_UNROLL
        for (int i = 0; i < Tiles::even_terms; i++)
            key[i] = load_once(columns + i * group_lanes) + Runs::key_less_column();
    }

  private:
    const uint16_t *codes;
    uint32_t page, marks, first_code;
};

template <class P>
SHARD_DEVICE void form_terms_of_runs(const shard_csr_view &a, const RunReader &reader, const typename P::X *x,
                                     int64_t first, typename P::Sum *terms) {
    uint32_t key[Tiles::even_terms];
    typename P::A value[Tiles::even_terms];
    typename P::X factor[Tiles::even_terms];
    first += first_term<Tiles::even_terms>();
    reader.read_keys(static_cast<const int32_t *>(a.columns.data) + first, key);
    SHARD_UNROLL
    for (int i = 0; i < Tiles::even_terms; i++)
        value[i] = load_once(static_cast<const typename P::A *>(a.values) + first + i * group_lanes);
    SHARD_UNROLL
    for (int i = 0; i < Tiles::even_terms; i++) factor[i] = x[key[i] - (Runs::key_less_column() + a.base)];
    SHARD_UNROLL
    for (int i = 0; i < Tiles::even_terms; i++)
        terms[first_term<Tiles::even_terms>() + i * group_lanes] = P::term(value[i], factor[i]);
}

template <class P, Reading How, int Terms>
SHARD_DEVICE void form_terms(const shard_csr_view &a, const typename P::X *x, int64_t first, int count,
                             typename P::Sum *terms) {
    using A = typename P::A;
    if (count == 0) return;
    std::conditional_t<How == Reading::any_view, int64_t, int32_t> column[Terms];
    A value[Terms] = {};
    typename P::X factor[Terms];
    if constexpr (How == Reading::plain) {
        load_terms<int32_t>(a.columns.data, first, count, column);
        if constexpr (!std::is_same_v<A, One>) load_terms<A>(a.values, first, count, value);
    } else if (a.source.data) {
        int64_t position[Terms];
        load_terms(a.columns, first, count, column);
        load_terms(a.source, first, count, position);
        SHARD_UNROLL
        for (int i = 0; i < Terms; i++) value[i] = static_cast<const A *>(a.values)[position[i]];
    } else {
        load_terms(a.columns, first, count, column);
        load_terms<A>(a.values, first, count, value);
    }
    SHARD_UNROLL
    for (int i = 0; i < Terms; i++) factor[i] = x[column[i] - a.base];
    SHARD_UNROLL
    for (int i = 0; i < Terms; i++)
        terms[first_term<Terms>() + i * group_lanes] =
            P::term(How == Reading::any_view && a.conjugate ? conjugate(value[i]) : value[i], factor[i]);
}

} // namespace shard_gpu

#endif
