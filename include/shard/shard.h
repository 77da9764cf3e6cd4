/** Shard on one rank. This header needs no MPI; <shard/dist.h> adds the distributed toolkit. */
#ifndef SHARD_H
#define SHARD_H

#include <shard/context.h>
#include <shard/convert.h>
#include <shard/dense.h>
#include <shard/extract.h>
#include <shard/factor.h>
#include <shard/filter.h>
#include <shard/matrix.h>
#include <shard/nnz.h>
#include <shard/product.h>
#include <shard/prune.h>
#include <shard/spmv.h>
#include <shard/sptrsv.h>
#include <shard/types.h>

#endif
