#!/bin/bash
# Strong and weak scaling on 1 to 32 GPUs, with one rank for each. Fit these lines to the cluster's nodes, and then:
#   sbatch examples/study.sbatch
#SBATCH --job-name=shard-study
#SBATCH --nodes=8
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --exclusive
#SBATCH --time=01:00:00
set -eu

# The study gives each run the fewest nodes that hold its ranks. Every rank sees all of its node's GPUs, and takes one by
# its rank within the node. With Cray MPICH, also export MPICH_GPU_SUPPORT_ENABLED=1.
launcher="srun --distribution=block --cpus-per-task=$SLURM_CPUS_PER_TASK --gpu-bind=none"
common=(--launcher "$launcher" --ranks "1,2,4,8,16,32" --backend gpu --threads "$SLURM_CPUS_PER_TASK")

shard-study "${common[@]}" --folder "strong-$SLURM_JOB_ID" --problem diffusion7:400
shard-study "${common[@]}" --folder "weak-$SLURM_JOB_ID" --problem diffusion7:200 --weak
