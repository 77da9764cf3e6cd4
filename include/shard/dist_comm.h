/** The ranks that work together, and how rows are split among them. <shard/dist.h> has the rules for all calls. */
#ifndef SHARD_DIST_COMM_H
#define SHARD_DIST_COMM_H

#include <mpi.h>
#include <shard/context.h>

/** A context and a private duplicate of an MPI communicator, which all objects made on it share. */
typedef struct shard_comm shard_comm;

/** A split of rows into one contiguous block a rank, in rank order. Any block may be empty. */
typedef struct shard_layout shard_layout;

/** How ghost values and sums travel. Results have the same bits on every path. */
typedef enum {
    /** Direct, unless the data is on a GPU and MPI does not report that it takes GPU memory. GPUs go over to
     *  SHARD_HALO_CCL, if it works, once their solves have spent as long waiting as its start takes. The environment
     *  variable SHARD_HALO, set to "direct", "staged" or "ccl", overrides this. */
    SHARD_HALO_AUTO,
    SHARD_HALO_DIRECT, /**< MPI gets back-end memory. On a GPU, this crashes an MPI that is not GPU-aware. */
    SHARD_HALO_STAGED, /**< MPI gets a copy in pinned host memory. */
    /** RCCL on AMD GPUs, or NCCL on NVIDIA's, with no wait on the host. Every rank asks for it, and has a GPU of its
     *  own. A single rank has no use for it, and takes the usual path. */
    SHARD_HALO_CCL
} shard_halo_path;

/** For shard_comm_create(). */
typedef struct {
    size_t size; /**< Set by shard_comm_defaults(). */
    shard_halo_path halo;
    char reserved[4];
} shard_comm_options;

/** What shard_comm_describe() gives. */
typedef struct {
    shard_context *context; /**< Lives as long as the communicator. */
    int rank, ranks;
    shard_halo_path halo;   /**< This rank's at present; never SHARD_HALO_AUTO. */
    size_t halo_bytes_sent; /**< By this rank so far. */
} shard_comm_info;

/** Where a rank stands on its node. */
typedef struct {
    int node_rank, node_ranks;
    int device;          /**< The node's ranks take the GPUs that they see in turn; -1 if there is none. */
    int threads;         /**< The rank's share of the cores, or what OMP_NUM_THREADS says. */
    int ranks_on_device; /**< Ranks of the node that see the same GPUs and chose this one, itself included. */
    int device_rank;     /**< This rank's place among those, from 0. */
    char device_id[48];  /**< The GPU's entry in the visible-device variable that is set, or else its number. */
} shard_placement;

/** What shard_layout_describe() gives. */
typedef struct {
    int64_t rows;              /**< Over all ranks. */
    int64_t first, local_rows; /**< This rank's block; `first` is zero-based. */
} shard_layout_info;

/** "auto", "direct", "staged" or "ccl". */
SHARD_API const char *shard_halo_path_name(shard_halo_path path);

/** Fills the first `size` bytes with the defaults. */
SHARD_API void shard_comm_options_init(shard_comm_options *options, size_t size);

/** The default options, to be changed and passed to shard_comm_create(). */
static inline shard_comm_options shard_comm_defaults(void) {
    shard_comm_options options;
    shard_comm_options_init(&options, sizeof options);
    return options;
}

/** Chooses this rank's `device` and `threads`, for the options of a context. Of the ranks that see the same GPUs,
 *  only one asks the driver about them, and none if `backend` is SHARD_BACKEND_CPU. Collective. */
SHARD_API shard_status shard_place_rank(MPI_Comm mpi, shard_backend backend, shard_placement *placement);

/** Makes this rank's GPU the calling thread's current one, for the program's own GPU and MPI calls. No other call
 *  leaves the current GPU changed. Local.
 *  @param[in] placement From shard_place_rank(). Or NULL before MPI_Init(), where a GPU-aware MPI may tie itself to the
 *                       current GPU: with such an MPI, each of a node's first ranks then selects the GPU that it will
 *                       be given, by the rank within the node that the launcher tells it. */
SHARD_API void shard_select_gpu(const shard_placement *placement);

/** Makes a failure on any rank that of all, as Shard's collective calls do. Collective.
 *  @param[in] status Of a local call, or of the program's own work, with its message from shard_set_error().
 *  @return That of the lowest rank that failed, whose message, argument and cause become every rank's; or SHARD_OK. */
SHARD_API shard_status shard_agree_on_status(MPI_Comm mpi, shard_status status);

/** Joins the ranks of any intracommunicator. MPI_THREAD_FUNNELED is enough. Collective.
 *  @param[in]  context NULL, on all ranks, for a default context placed by shard_place_rank().
 *  @param[in]  options NULL for the defaults.
 *  @param[out] out     Release with shard_comm_destroy(). NULL after any failure. */
SHARD_API shard_status shard_comm_create(shard_context *context, MPI_Comm mpi, const shard_comm_options *options,
                                         shard_comm **out);

/** Joins the first rank on each GPU, for shard_redistribution_create() to move a matrix to: ranks that share a GPU take
 *  turns on it, which is far slower. The other ranks start no GPU, and sleep meanwhile. Collective over `all`.
 *  @param[in]  placement From shard_place_rank(); NULL, on all ranks, to have it called.
 *  @param[in]  options   For the new contexts, but for their `device`; NULL for the defaults.
 *  @param[out] out       Release with shard_comm_destroy(). NULL on the other ranks, and after any failure.
 *  @return SHARD_ERR_DEVICE if no rank has a GPU. */
SHARD_API shard_status shard_comm_create_per_gpu(shard_comm *all, const shard_placement *placement,
                                                 const shard_context_options *options, shard_comm **out);

/** Collective. NULL is harmless. */
SHARD_API void shard_comm_destroy(shard_comm *comm);

/** Local. */
SHARD_API shard_status shard_comm_describe(const shard_comm *comm, shard_comm_info *info);

/** Makes a layout in which this rank has `local_rows` rows, fewer than 2^31 for the rows of a matrix. Collective.
 *  @param[out] out Release with shard_layout_destroy(). NULL after any failure. */
SHARD_API shard_status shard_layout_create(shard_comm *comm, int64_t local_rows, shard_layout **out);

/** The same, with `rows` rows in all, split evenly. */
SHARD_API shard_status shard_layout_create_even(shard_comm *comm, int64_t rows, shard_layout **out);

/** Collective. NULL is harmless. */
SHARD_API void shard_layout_destroy(shard_layout *layout);

/** Local. */
SHARD_API shard_status shard_layout_describe(const shard_layout *layout, shard_layout_info *info);

#endif
