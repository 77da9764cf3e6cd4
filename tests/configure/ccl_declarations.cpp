/* Compiles only if what Shard declares of RCCL is passed as its own header has it. */
#include <rccl/rccl.h>

#include <type_traits>

extern "C" {
#include "dist/transport/ccl_library.h"
}

namespace {

/* Shard's spelling of each of the library's types. */
template <class T, class = void> struct Spelled {
    using Type = T;
};
template <class T> struct Spelled<T, std::enable_if_t<std::is_enum_v<T> && sizeof(T) == sizeof(int)>> {
    using Type = int;
};
template <> struct Spelled<ncclUniqueId> {
    using Type = shard_ccl_id;
};
template <class T> struct Spelled<T *> {
    using Type = typename Spelled<T>::Type *;
};
template <> struct Spelled<hipStream_t> {
    using Type = void *;
};
template <class Result, class... Parameters> struct Spelled<Result(Parameters...)> {
    using Type = typename Spelled<Result>::Type(typename Spelled<Parameters>::Type...);
};

#define CHECK_CALL(field, symbol, result, parameters)                                                                  \
    static_assert(std::is_same_v<Spelled<decltype(&symbol)>::Type, decltype(shard_ccl_library::field)>, #symbol);
SHARD_CCL_CALLS(CHECK_CALL)

static_assert(sizeof(ncclUniqueId) == sizeof(shard_ccl_id) && alignof(ncclUniqueId) == alignof(shard_ccl_id));
static_assert(int{ncclSuccess} == SHARD_CCL_SUCCESS && int{ncclChar} == SHARD_CCL_BYTE);

} // namespace
