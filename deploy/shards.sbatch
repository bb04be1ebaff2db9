#!/usr/bin/env bash
#SBATCH --job-name=sinoflow
#SBATCH --ntasks=4
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#
# Does one job as a shard for each task, and merges them into OUT. The nodes must share the input
# and OUT. Options after -- are the merge's.
#
#   sbatch --ntasks=16 shards.sbatch OUT pulsar beam.fil --dm 0:300
#   sbatch shards.sbatch OUT run job.conf --publish off -- --on-detection ./alert
set -euo pipefail

if [ $# -lt 3 ]; then
  echo "Usage: sbatch shards.sbatch OUT pulsar|ct|run INPUT [OPTION...] [-- OPTION...]" >&2
  exit 2
fi
out=$1
shift
job=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
  job+=("$1")
  shift
done

# In an array of such jobs, each merges its own shards. Its index is not a rank.
unset SLURM_ARRAY_TASK_COUNT
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
srun --kill-on-bad-exit=1 sinoflow "${job[@]}" --shard auto --out "$out"
srun --nodes=1 --ntasks=1 sinoflow merge "$out" --out "$out" "${@:2}"
