/* What the SpMV kernels share: the types of a product, how a row's sum reaches y, and the kinds of analysis. */
#ifndef SHARD_GPU_SPMV_H
#define SHARD_GPU_SPMV_H

#include "wavefront.h"

namespace shard_gpu {

/* The values of a matrix that holds only ones, and stores none. */
struct One {};

template <class Matrix, class Input, class Result, class Compute> struct Product {
    using A = Matrix;
    using X = Input;
    using Y = Result;
    using Sum = Compute;
    static constexpr bool may_relax = is_value<Y> && std::is_same_v<A, Y>;
    /* Entries that a thread has in flight. */
    static constexpr int batch = sizeof(A) + sizeof(X) > 16 ? 4 : 8;

    static SHARD_DEVICE Sum term(A a, X x) {
        if constexpr (std::is_same_v<A, One>) return x;
        else if constexpr (is_complex<Sum> && !is_complex<A>) return convert<decltype(Sum::re)>(a) * convert<Sum>(x);
        else return convert<Sum>(a) * convert<Sum>(x);
    }
};

template <class Body> shard_status with_product(shard_product product, Body body) {
    switch (product) {
#define SHARD_PRODUCT(A, X, Y, COMPUTE)                                                                                \
    case SHARD_PRODUCT_##A##_##X##_##Y: return body(Product<A, X, Y, COMPUTE>{});
#include "kernels/base/types.def"
    default: return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "SpMV does not take these types");
    }
}

/* One thread's way of scaling row sums into y, and its share of the fused dot product. */
template <class P> class Output {
    using Y = typename P::Y;
    using Sum = typename P::Sum;

  public:
    SHARD_DEVICE Output(const shard_spmv_args &product, Wide<Y> &dot_share)
        : args(product), alpha(value_of<Sum>(product.alpha)), beta(value_of<Sum>(product.beta)),
          overwrites(beta == Sum{} && !(alpha == Sum{})), dot(dot_share) {}

    /* A row's part in a smoother's step. It may be loaded before the row's sum, to hide the wait for it. */
    struct Step {
        Sum b, weight, start;
    };

    SHARD_DEVICE Step load_step(int64_t row) const {
        const auto load = [row](const void *vector, int otherwise) {
            return vector ? convert<Sum>(static_cast<const Y *>(vector)[row]) : convert<Sum>(otherwise);
        };
        const void *b = args.b ? args.b : args.y;
        return {load(beta == Sum{} ? nullptr : b, 0), load(args.weights, 1), load(args.start, 0)};
    }

    SHARD_DEVICE void store_step(int64_t row, Sum sum, const Step &step) const {
        static_cast<Y *>(args.y)[row] = convert<Y>(step.start + step.weight * (alpha * sum + beta * step.b));
    }

    SHARD_DEVICE void store_either(int64_t row, Sum sum) {
        if (P::may_relax && shard_spmv_relaxes(&args)) store_step(row, sum, load_step(row));
        else store(row, sum);
    }

    SHARD_DEVICE void store(int64_t row, Sum sum) {
        Y *y = static_cast<Y *>(args.y) + row;
        Sum result = alpha * sum;
        if (overwrites) {
            *y = convert<Y>(result);
        } else {
            const bool keeps = beta == convert<Sum>(1);
            const Sum old = beta == Sum{} ? Sum{} : convert<Sum>(*y), scaled = keeps ? old : beta * old;
            result = alpha == Sum{} ? scaled : result + scaled;
            if (!(keeps && alpha == Sum{})) *y = convert<Y>(result);
        }
        if constexpr (is_value<Y>)
            if (args.dot)
                dot +=
                    conjugate(convert<Wide<Y>>(static_cast<const Y *>(args.dot_with)[row])) * convert<Wide<Y>>(result);
    }

  private:
    const shard_spmv_args &args;
    Sum alpha, beta;
    bool overwrites;
    Wide<Y> &dot;
};

/* Every thread of the grid calls this last, with its share of the dot product. */
template <class P>
SHARD_DEVICE void finish_dot(const shard_spmv_args &args, Wide<typename P::Y> share, SumScratch *scratch) {
    if constexpr (is_value<typename P::Y>) {
        shard_scalar *out = args.dot;
        const bool add = args.add_to_dot;
        const decltype(share) shares[] = {share};
        if (!out) return;
        team_sums(scratch, whole_grid(), shares, 1, [=](int /*which*/, shard_scalar total) {
            *out = add ? shard_scalar_of(out->re + total.re, out->im + total.im) : total;
        });
    }
}

/* The matrix cut into tiles of equal work, and multiplied straight from its CSR arrays. It suits any matrix. */
struct Tiles {
    struct Corner {
        int64_t row, entry;
    };
    /* The terms that a thread forms. A skewed matrix reads x all over, and does better with less shared memory, which
     * leaves more for the cache. */
    static constexpr int even_terms = 8, skewed_terms = 4;
    int64_t count = 0;
    /* A tile's work, before its edges move to the start of a row. An entry counts as one, and so do 2^row_bits rows. */
    struct Work {
        int each, row_bits;
        __host__ __device__ int64_t before(int64_t row, int64_t entry) const { return entry + (row >> row_bits); }
    } work = {};
    Array<Corner> corners;
    int64_t longest_row = 0;
    bool skewed = false; /* mostly short rows and many long ones, as in a power-law graph */
    Array<char> pieces;  /* two sums a tile, for the rows that cross its edges */
};

/* A group of lanes takes a stretch of its tile's terms, in steps of one for each lane. This is a thread's first. */
template <int Terms> SHARD_DEVICE int first_term() {
    return int(threadIdx.x / group_lanes * (Terms * group_lanes) + threadIdx.x % group_lanes);
}

/* The columns of the tiles in a half to a sixth of their bytes, for a matrix whose values stay where they are.
 *
 * A term's key is its column less its lane, so a run of consecutive columns within a step has one key, and one code.
 * The code has the number of one of the tile's pages of keys, and a place in it. A tile that touches too many pages
 * reads its plain columns. Every thread forms all its terms, which may be other tiles', so that no load needs a test.
 */
struct Runs {
    static constexpr int tile_terms = Tiles::even_terms * block_threads, least_value_bytes = 8;
    static constexpr int tile_pages = group_lanes, page_bits = 11;
    static constexpr uint32_t too_many_pages = 1;
    Array<uint32_t> pages;      /* what makes a key of a code */
    Array<uint32_t> marks;      /* of each step: the lanes that start a run */
    Array<uint32_t> first_code; /* of each group */
    Array<uint16_t> codes;      /* from 1, so that a tile with none has one to read */

    static SHARD_DEVICE int64_t first_entry(const shard_csr_view &a, int64_t tiles_first) {
        return lesser(tiles_first, a.entries - tile_terms);
    }
    static SHARD_DEVICE uint32_t key_less_column() { return group_lanes - 1 - threadIdx.x % group_lanes; }
};

struct RunsView {
    uint32_t *pages, *marks, *first_code;
    uint16_t *codes;
};

inline RunsView view_of(const Runs &runs) {
    return {runs.pages.data(), runs.marks.data(), runs.first_code.data(), runs.codes.data()};
}

shard_status cut_tiles(shard_device *device, const shard_csr_view &a, Tiles &tiles);
/* Leaves `found` empty if the matrix does not suit them. */
shard_status find_runs(shard_device *device, const shard_csr_view &a, const Tiles &tiles, Owner<Runs> &found);
/* `runs` may be NULL. */
shard_status multiply_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                            const Runs *runs, const shard_spmv_args &args);
/* The same for a matrix of ones with 32-bit columns, where x has the product's compute type. */
shard_status sum_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                       const shard_spmv_args &args);

/* The table's add_to_targets(). */
shard_status add_to_targets(shard_device *device, const shard_csr_view &a, shard_product product, int64_t longest_row,
                            const int32_t *targets, const shard_spmv_args &args, bool *done);

/* A product in two stages, for a view whose source picks values from all over.
 *
 * The first reads the values as they lie, a batch at a time, and stores each batch's terms in the order of their rows.
 * The second sums the rows. It moves through all the batches in step, so it uses each line that it brings to the cache.
 */
struct Stages {
    static constexpr int batch_values = 2048;
    int64_t batches = 0; /* none if the view does not need stages */
    int32_t last_value = 0;
    Array<int32_t> batch_start;    /* in terms */
    Array<uint16_t> value_of_term; /* within its batch */
    Array<int32_t> column_of_term;
    Array<int32_t> term_of_entry; /* from the view's base */
    Array<char> terms;
};

shard_status plan_stages(shard_device *device, const shard_csr_view &a, shard_product product, Stages &stages);
shard_status multiply_in_stages(shard_device *device, const shard_csr_view &a, shard_product product,
                                const Tiles &tiles, const Stages &stages, const shard_spmv_args &args);

/* A lossless copy of a matrix that takes fewer bytes to read than its CSR arrays.
 *
 * A row is dealt out to 2^lane_bits strands, each read by one thread. 32 strands form a slice, stored step by step so
 * that its threads read side by side. A thread knows its strand's length, and never reads the padding. */
struct Packed {
    enum class Encoding {
        none,
        stencils, /* a row's tag picks its columns, relative to the row, and its values from a small table */
        shapes,   /* the tag picks the columns only */
        gaps      /* the tag is the row's length; columns are 16-bit gaps, or whole in a slice where one is too wide */
    };
    static constexpr int slice_strands = group_lanes, window_rows = block_threads;

    /* Where a shape's strands lie in the table, one after another, each filled up to a whole number of bundles. */
    struct alignas(8) Shape {
        uint32_t start, length;
    };
    static constexpr uint32_t bundle = 4;
    static SHARD_DEVICE uint32_t table_stride(uint32_t length, int lane_bits) {
        return (length + (bundle << lane_bits) - 1) >> lane_bits & ~(bundle - 1);
    }

    Encoding encoding = Encoding::none;
    int lane_bits = 0;
    Array<uint16_t> tags;
    Array<Shape> shapes;         /* by tag */
    Array<int32_t> shifts;       /* the table's columns, less the row */
    Array<uint8_t> order;        /* if there is one: the rows of each window, longest first */
    Array<uint32_t> step_start;  /* of each slice */
    Array<char> values;          /* by step, or by table entry for stencils */
    Array<int32_t> first_column; /* of each strand */
    Array<uint32_t> gap_start;   /* of each slice, in steps of 16 bits; a slice of whole columns takes two a step */
    Array<uint16_t> gaps;
};

/* Which rows the strands belong to. */
struct Strands {
    uint32_t rows, count; /* the count fills the last slice */
    int lane_bits;
    const uint8_t *order;

    /* `rows` or more for a strand past the last row. */
    SHARD_DEVICE uint32_t row(uint32_t strand) const {
        const uint32_t place = strand >> lane_bits;
        return order && place < rows ? (place & ~uint32_t{Packed::window_rows - 1}) + order[place] : place;
    }
    /* The strand takes this entry of its row, and every 2^lane_bits-th after it. */
    SHARD_DEVICE int lane(uint32_t strand) const { return int(strand) & ((1 << lane_bits) - 1); }
    SHARD_DEVICE int steps(uint32_t strand, int row_length) const {
        return (row_length - lane(strand) + (1 << lane_bits) - 1) >> lane_bits;
    }
};

inline Strands strands_of(const shard_csr_view &a, const Packed &packed) {
    const int64_t slices = divide_up(a.rows << packed.lane_bits, Packed::slice_strands);
    return {uint32_t(a.rows), uint32_t(slices * Packed::slice_strands), packed.lane_bits, packed.order.data()};
}

/* Tags the rows and fills in the table if they repeat enough, with or without their values. */
shard_status find_repeats(shard_device *device, const shard_csr_view &a, bool with_values, Packed &packed, bool *found);
/* Whether strands suit the matrix, as the next two need. Both leave the encoding as none if they would not pay. */
bool suits_strands(const shard_device *device, const shard_csr_view &a, int64_t longest_row);
/* As stencils or shapes. */
shard_status pack_repeats(shard_device *device, const shard_csr_view &a, Packed &packed);
shard_status pack_gaps(shard_device *device, const shard_csr_view &a, Packed &packed);
/* New values for shapes or gaps. */
shard_status pack_values(shard_device *device, const shard_csr_view &a, const Packed &packed);
shard_status multiply_packed(shard_device *device, const shard_csr_view &a, shard_product product, const Packed &packed,
                             const shard_spmv_args &args);

} // namespace shard_gpu

#endif
