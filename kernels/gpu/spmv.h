/* What the SpMV kernels share: the types of a product, how a row's sum reaches y, and the two kinds of analysis. */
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
    explicit SHARD_DEVICE Output(const shard_spmv_args &product)
        : args(product), alpha(value_of<Sum>(product.alpha)), beta(value_of<Sum>(product.beta)),
          overwrites(beta == Sum{} && !(alpha == Sum{})) {}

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
                dot[0] +=
                    conjugate(convert<Wide<Y>>(static_cast<const Y *>(args.dot_with)[row])) * convert<Wide<Y>>(result);
    }

    /* Every thread of the grid calls this last. */
    SHARD_DEVICE void finish(SumScratch *scratch) const {
        if constexpr (is_value<Y>) {
            shard_scalar *out = args.dot;
            const bool add = args.add_to_dot;
            if (!out) return;
            team_sums(scratch, whole_grid(), dot, 1, [=](int /*which*/, shard_scalar total) {
                *out = add ? shard_scalar_of(out->re + total.re, out->im + total.im) : total;
            });
        }
    }

  private:
    const shard_spmv_args &args;
    Sum alpha, beta;
    bool overwrites;
    Wide<Y> dot[1] = {};
};

/* The matrix cut into tiles of equal work, and multiplied straight from its CSR arrays. It suits any matrix. */
struct Tiles {
    struct Corner {
        int64_t row, entry;
    };
    int64_t count = 0;
    int work = 0; /* rows plus entries in a tile, before its edges move to the start of a row */
    Array<Corner> corners;
    int64_t longest_row = 0;
    bool skewed = false; /* mostly short rows and many long ones, as in a power-law graph */
    Array<char> pieces;  /* two sums a tile, for the rows that cross its edges */
};

shard_status cut_tiles(shard_device *device, const shard_csr_view &a, Tiles &tiles);
shard_status multiply_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                            const shard_spmv_args &args);
/* The same for a matrix of ones with 32-bit columns, where x has the product's compute type. */
shard_status sum_tiles(shard_device *device, const shard_csr_view &a, shard_product product, const Tiles &tiles,
                       const shard_spmv_args &args);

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
/* Leaves the encoding as none if the matrix does not suit any. */
shard_status pack(shard_device *device, const shard_csr_view &a, int64_t longest_row, Packed &packed);
/* New values for shapes or gaps. */
shard_status pack_values(shard_device *device, const shard_csr_view &a, const Packed &packed);
shard_status multiply_packed(shard_device *device, const shard_csr_view &a, shard_product product, const Packed &packed,
                             const shard_spmv_args &args);

} // namespace shard_gpu

#endif
