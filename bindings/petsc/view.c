/* What -ksp_view says of both the KSP and the PC. */
#include "plugin.h"

static PetscErrorCode view_place(PetscViewer viewer, const shard_comm *comm) {
    shard_comm_info ranks;
    shard_context_info context;
    PetscFunctionBegin;
    ShardCall(PETSC_COMM_SELF, shard_comm_describe(comm, &ranks));
    ShardCall(PETSC_COMM_SELF, shard_context_describe(ranks.context, &context));
    if (context.backend == SHARD_BACKEND_GPU)
        PetscCall(PetscViewerASCIIPrintf(viewer, "Shard %s on the GPU (%s)\n", shard_version(), context.name));
    else
        PetscCall(PetscViewerASCIIPrintf(viewer, "Shard %s on the CPU (%s), threads a rank: %d\n", shard_version(),
                                         context.name, context.threads));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode view_levels(PetscViewer viewer, const shard_multigrid_info *info) {
    PetscFunctionBegin;
    PetscCall(PetscViewerASCIIPrintf(viewer, "multigrid in %s: block size %d, near-null vectors %d, complexity %.2f\n",
                                     shard_type_name(info->type), info->block_size, (int)info->near_null,
                                     info->operator_complexity));
    for (int i = 0; i < info->count; i++)
        PetscCall(PetscViewerASCIIPrintf(viewer, "  level %d: rows %lld, entries %lld, ranks %d\n", i,
                                         (long long)info->levels[i].rows, (long long)info->levels[i].entries,
                                         info->levels[i].ranks));
    if (info->wants_coordinates)
        PetscCall(PetscViewerASCIIPrintf(viewer, "if this is a structure, MatSetNearNullSpace() would save steps\n"));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode view_options(PetscViewer viewer, const shard_petsc_options *options) {
    const shard_option_info *info = NULL;
    char value[32];
    PetscFunctionBegin;
    for (int row = 0; (info = shard_solver_option_at(row)); row++) {
        if (!(options->named >> row & 1)) continue;
        ShardCall(PETSC_COMM_SELF, shard_solver_options_get(&options->values, info->name, value, sizeof value));
        PetscCall(PetscViewerASCIIPrintf(viewer, "option %s=%s\n", info->name, value));
    }
    if (options->values.nested[0])
        PetscCall(PetscViewerASCIIPrintf(viewer, "options of fields: %s\n", options->values.nested));
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode shard_petsc_view(PetscViewer viewer, const shard_comm *comm, const shard_petsc_matrix *source,
                                const shard_multigrid_info *multigrid, const shard_petsc_options *options) {
    PetscFunctionBegin;
    if (comm) PetscCall(view_place(viewer, comm));
    if (source)
        PetscCall(PetscViewerASCIIPrintf(viewer, "patterns analysed: %d, sets of values: %d\n", source->patterns,
                                         source->value_sets));
    if (multigrid && multigrid->count > 0) PetscCall(view_levels(viewer, multigrid));
    if (source && source->refusal[0])
        PetscCall(PetscViewerASCIIPrintf(viewer, "a hint is not used: %s\n", source->refusal));
    PetscCall(view_options(viewer, options));
    PetscFunctionReturn(PETSC_SUCCESS);
}
