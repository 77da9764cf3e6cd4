#include "pass.h"

static bool uses_vector(const shard_step *steps, int count, const void *vector) {
    for (int i = 0; i < count; i++)
        if (steps[i].x == vector || steps[i].y == vector || steps[i].out == vector) return true;
    return false;
}

/* A pass reads a vector from memory only the first time that it needs it. */
static int vectors_moved(const shard_pass *pass) {
    int moved = 0;
    for (int i = 0; i < pass->count; i++) {
        const shard_step *step = &pass->steps[i];
        moved += step->x && !uses_vector(pass->steps, i, step->x);
        moved += step->y && step->y != step->x && !uses_vector(pass->steps, i, step->y);
        moved += step->kind != SHARD_STEP_DOT;
    }
    return moved;
}

shard_status shard_pass_run(shard_device *device, const shard_vector_shape *shape, shard_status status,
                            shard_pass *pass) {
    if (pass->count == 0) return status;
    SHARD_IN_PHASE(device, SHARD_PHASE_VECTOR);
    SHARD_COUNT(SHARD_COUNT_BYTES, (size_t)vectors_moved(pass) * (size_t)shape->length * shard_type_size(shape->type));
    if (status == SHARD_OK) status = device->kernels.vector.pass(device, shape, pass->steps, pass->count);
    pass->count = 0;
    return status;
}
