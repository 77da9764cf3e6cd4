/* RCCL or NCCL, loaded at run time. They share one interface, of which the little that Shard calls is declared here, so
 * that it builds with neither. */
#ifndef SHARD_DIST_CCL_LIBRARY_H
#define SHARD_DIST_CCL_LIBRARY_H

#include <shard/types.h>

typedef struct ncclComm *shard_ccl_handle;

typedef struct {
    char bytes[128];
} shard_ccl_id;

enum { SHARD_CCL_SUCCESS = 0, SHARD_CCL_BYTE = 0 };

/* X(field, symbol, result, parameters) */
#define SHARD_CCL_CALLS(X)                                                                                             \
    X(version, ncclGetVersion, int, (int *version))                                                                    \
    X(explain, ncclGetErrorString, const char *, (int result))                                                         \
    X(make_id, ncclGetUniqueId, int, (shard_ccl_id * id))                                                              \
    X(join, ncclCommInitRank, int, (shard_ccl_handle * out, int ranks, shard_ccl_id id, int rank))                     \
    X(leave, ncclCommDestroy, int, (shard_ccl_handle handle))                                                          \
    X(abort, ncclCommAbort, int, (shard_ccl_handle handle))                                                            \
    X(trouble, ncclCommGetAsyncError, int, (shard_ccl_handle handle, int *result))                                     \
    X(begin_group, ncclGroupStart, int, (void))                                                                        \
    X(end_group, ncclGroupEnd, int, (void))                                                                            \
    X(send, ncclSend, int,                                                                                             \
      (const void *from, size_t count, int type, int peer, shard_ccl_handle handle, void *stream))                     \
    X(receive, ncclRecv, int, (void *to, size_t count, int type, int peer, shard_ccl_handle handle, void *stream))

typedef struct {
#define SHARD_CCL_FIELD(field, symbol, result, parameters)                                                             \
    result(*field) parameters; // NOLINT(bugprone-macro-parentheses)
    SHARD_CCL_CALLS(SHARD_CCL_FIELD)
#undef SHARD_CCL_FIELD
} shard_ccl_library;

/* "RCCL" or "NCCL". */
extern const char shard_ccl_vendor[];

/* Local. The library stays loaded, since its threads may outlive any use of it. */
shard_status shard_ccl_load(shard_ccl_library *library);

/* Turns the result of a call into a status. */
shard_status shard_ccl_check(const shard_ccl_library *library, int result);

#endif
