/* Lists the kernels that are compiled for each instruction set. */
#include "cpu.h"

void ISA_NAME(shard_cpu_add_simd)(shard_kernels *kernels) { (void)kernels; }
