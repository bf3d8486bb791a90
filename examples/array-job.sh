#!/bin/sh
# usage: sbatch array-job.sh LIST COMMAND [ARG...]
# Submit it again, with any --array or --nodes, to run what is left.  See weft-slurm(7).
#SBATCH --array=1-4 --cpus-per-task=2 --open-mode=append
exec weft --slurm --joblog "$1.log" --resume-failed -a "$@"
