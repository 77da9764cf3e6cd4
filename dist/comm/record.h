/* What the library tells a profile. With none on the thread, each of these only tests a pointer. */
#ifndef SHARD_DIST_RECORD_H
#define SHARD_DIST_RECORD_H

#include "kernels/table/kernels.h"

#include <shard/profile.h>

typedef enum {
    SHARD_COUNT_BYTES,
    SHARD_COUNT_MESSAGES,
    SHARD_COUNT_HALO_BYTES,
    SHARD_COUNT_HOST_DEVICE_BYTES,
    SHARD_COUNT_REDUCTIONS,
    SHARD_COUNT_CALLS,
    SHARD_COUNT_PEAK_BYTES,
    SHARD_COUNTS
} shard_count;

typedef struct {
    double seconds, waiting;
    int64_t counts[SHARD_COUNTS];
} shard_phase_record;

struct shard_profile {
    shard_phase_record records[SHARD_PHASE_COUNT];
    shard_phase_record *open; /* of the outermost phase; NULL between phases */
    shard_device *device;     /* of the innermost */
    double started, seconds;
    shard_history_point *history;
    int64_t history_length, history_room;
    shard_status failure;
    char message[SHARD_MESSAGE_BYTES];
    shard_phase_info phases[SHARD_PHASE_COUNT];
};

extern _Thread_local shard_profile *shard_recording;
extern const char *const shard_phase_names[SHARD_PHASE_COUNT];

/* One stay in a phase. */
typedef struct {
    shard_profile *profile; /* NULL if there is nothing to do at the end */
    shard_device *outer_device;
    bool outermost;
    double started;
    size_t transferred, earlier_peak;
} shard_stay;

/* `device` may be NULL, and otherwise outlives the stay. */
shard_stay shard_phase_enter(shard_device *device, shard_phase phase);
void shard_phase_leave(const shard_stay *stay);

/* The rest of the enclosing block belongs to a phase, and is an NVTX or ROCTX range in builds that have them. */
#define SHARD_IN_PHASE(device, phase)                                                                                  \
    __attribute__((cleanup(shard_phase_leave), unused)) const shard_stay stay_ = shard_phase_enter(device, phase)

/* Adds to the phase that is open, if any. `amount` is evaluated only then. */
#define SHARD_COUNT(what, amount)                                                                                      \
    (shard_recording && shard_recording->open ? (void)(shard_recording->open->counts[what] += (int64_t)(amount))       \
                                              : (void)0)

static inline void shard_waiting_ends(const double *started) {
    if (shard_recording && shard_recording->open) shard_recording->open->waiting += MPI_Wtime() - *started;
}

/* The rest of the enclosing block is spent waiting for other ranks. */
#define SHARD_WAITING()                                                                                                \
    __attribute__((cleanup(shard_waiting_ends), unused)) const double waiting_since_ = shard_recording ? MPI_Wtime() : 0

/* What a product or a triangular solve moves in plain CSR with 32-bit indices: the matrix and two vectors. */
static inline int64_t shard_csr_pass_bytes(shard_type type, int64_t rows, int64_t entries) {
    const int64_t value = (int64_t)shard_type_size(type), index = sizeof(int32_t);
    return entries * (value + index) + rows * (2 * value + index);
}

/* Iteration 0 begins a new history, and one that is given again replaces the last. */
void shard_record_residual(int64_t iteration, double residual);

#endif
