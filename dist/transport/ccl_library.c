#include "ccl_library.h"

#include "kernels/base/error.h"

#include <dlfcn.h>
#include <stdlib.h>

#if defined(SHARD_HALO_HIP)
const char shard_ccl_vendor[] = "RCCL";
static const char usual_file[] = "librccl.so.1";
#else
const char shard_ccl_vendor[] = "NCCL";
static const char usual_file[] = "libnccl.so.2";
#endif

shard_status shard_ccl_load(shard_ccl_library *library) {
    enum { OLDEST = 21400 }; /* version 2.14 */
    const char *named = getenv("SHARD_CCL_LIBRARY"), *file = named && *named ? named : usual_file;
    void *loaded = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!loaded) return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s cannot be loaded: %s", shard_ccl_vendor, dlerror());
#define FIND(field, symbol, result, parameters)                                                                        \
    *(void **)&library->field = dlsym(loaded, #symbol);                                                                \
    if (!library->field) return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s has no %s", file, #symbol);
    SHARD_CCL_CALLS(FIND)
#undef FIND
    int version = 0;
    SHARD_CHECK(shard_ccl_check(library, library->version(&version)));
    if (version >= OLDEST) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_UNSUPPORTED, "%s is older than %s 2.14", file, shard_ccl_vendor);
}

shard_status shard_ccl_check(const shard_ccl_library *library, int result) {
    if (result == SHARD_CCL_SUCCESS) return SHARD_OK;
    return SHARD_FAIL(SHARD_ERR_DEVICE, "%s failed: %s", shard_ccl_vendor, library->explain(result));
}
