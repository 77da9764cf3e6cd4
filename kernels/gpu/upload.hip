/* Large copies from ordinary host memory. The runtime would pass them through its pinned memory on one thread, at a
 * fraction of the link's rate. */
#include "kernels/cpu/parallel.h"
#include "launch.h"

namespace shard_gpu {
namespace {

/* Pinning memory takes as long as copying it a few times. */
constexpr size_t piece_bytes = 4 << 20, least_bytes = 8 * piece_bytes;

struct Piece {
    char *to;
    const char *from;
    size_t bytes;
};

void copy_part(void *job, int part, int parts) {
    const Piece &piece = *static_cast<const Piece *>(job);
    const shard_range own = shard_share(int64_t(piece.bytes), part, parts);
    std::memcpy(piece.to + own.begin, piece.from + own.begin, size_t(own.end - own.begin));
}

bool is_known_to_runtime(const void *memory) {
    hipPointerAttribute_t attributes{};
    if (hipPointerGetAttributes(&attributes, memory) == hipSuccess) return attributes.devicePointer;
    forget_last_error();
    return false;
}

/* The threads fill one half of `pinned` while the other is sent. */
shard_status pass_through(shard_device *device, char *pinned, Piece all) {
    for (size_t sent = 0; sent < all.bytes; sent += piece_bytes) {
        Piece piece{pinned + sent % (2 * piece_bytes), all.from + sent, std::min(piece_bytes, all.bytes - sent)};
        shard_run_parts(copy_part, &piece, shard_parts_for(device, int64_t(piece.bytes)));
        SHARD_CHECK(check(synchronize(device)));
        SHARD_CHECK(
            check(hipMemcpyAsync(all.to + sent, piece.to, piece.bytes, hipMemcpyHostToDevice, stream_of(device))));
    }
    return check(synchronize(device));
}

} // namespace

shard_status upload_in_parallel(shard_device *device, void *to, const void *from, size_t bytes, bool *done) {
    *done = false;
    if (bytes < least_bytes || device->threads == 1 || is_known_to_runtime(from) ||
        device->kernels.streams.is_captured(device))
        return SHARD_OK;
    shard_buffer pinned{};
    SHARD_CHECK(shard_buffer_alloc_in(device, SHARD_SPACE_PINNED, 2, piece_bytes, &pinned));
    const shard_status status = pass_through(device, static_cast<char *>(pinned.data),
                                             {static_cast<char *>(to), static_cast<const char *>(from), bytes});
    shard_buffer_free(&pinned);
    *done = status == SHARD_OK;
    return status;
}

} // namespace shard_gpu
