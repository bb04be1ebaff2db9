#!/usr/bin/env bash
#SBATCH --job-name=sinoflow
#SBATCH --ntasks=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#
# Does one job as a shard for each task, and merges them into OUT. The nodes must share the input
# and OUT.
#
#   sbatch --ntasks=16 shards.sbatch OUT pulsar beam.fil --dm 0:300
#   sbatch shards.sbatch OUT run job.conf
set -euo pipefail

if [ $# -lt 3 ]; then
  echo "Usage: sbatch shards.sbatch OUT pulsar|ct|run INPUT [OPTION...]" >&2
  exit 2
fi
out=$1
shift

export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
srun --kill-on-bad-exit=1 sinoflow "$@" --shard auto --out "$out"
srun --nodes=1 --ntasks=1 sinoflow merge "$out" --out "$out"
