#include "data.h"

static const struct {
    const char *name;
    size_t bytes;
} types[] = {
#define SHARD_TYPE(tag, name, bytes) [tag] = {#name, bytes},
#include "types.def"
};

static bool is_type(shard_type type) { return (size_t)type < sizeof types / sizeof *types; }

const char *shard_type_name(shard_type type) { return is_type(type) ? types[type].name : "unknown"; }

size_t shard_type_size(shard_type type) { return is_type(type) ? types[type].bytes : 0; }

bool shard_product_find(shard_type matrix, shard_type x, shard_type y, shard_product *product, shard_type *compute) {
#define SHARD_PRODUCT(A, X, Y, COMPUTE) {SHARD_##A, SHARD_##X, SHARD_##Y, SHARD_##COMPUTE},
    static const struct {
        shard_type matrix, x, y, compute;
    } products[] = {
#include "types.def"
    };
    for (int i = 0; i < SHARD_PRODUCT_COUNT; i++) {
        if (products[i].matrix != matrix || products[i].x != x || products[i].y != y) continue;
        *product = (shard_product)i;
        *compute = products[i].compute;
        return true;
    }
    return false;
}
