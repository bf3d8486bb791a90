#!/bin/sh
# Runs a command for every line of a list, spread over the tasks of a Slurm array:
#
#	find "$PWD/data" -name '*.csv' >files.txt
#	sbatch array-job.sh files.txt gzip
#
# Each task takes one shard and keeps its own log.  After a time limit, a lost node or a failure,
# submit the same line again, or just one shard with --array=3; only what is left will run.
#
#SBATCH --job-name=weft
#SBATCH --array=1-4
#SBATCH --cpus-per-task=2
#SBATCH --signal=B:TERM@60
#SBATCH --output=weft-%A-%a.out
set -eu

# The size of the whole array, which Slurm does not know when only a part is submitted again.
shards=${SHARDS:-4}
shard=${SLURM_ARRAY_TASK_ID:?submit this script with sbatch}
list=${1:?usage: sbatch array-job.sh LIST COMMAND [ARG...]}
shift

# At the time limit Slurm signals every process, and jobs that had only just ended then run again.
# So --signal stops weft alone ahead of it, which needs this exec.  To cancel in the same way, use:
# scancel --batch --signal=TERM JOB
exec weft --shard "$shard/$shards" --joblog "$list.log.$shard" --resume-failed -a "$list" "$@"
