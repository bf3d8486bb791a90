#!/bin/sh
# What an empty job costs under --slurm, run within an allocation of two nodes.  Both nodes are this
# machine, so each gets one slot, and the local run gets two.  Each round has one run of every kind,
# and the ratios are taken within a round.  The time includes the start of weft and of the step.
set -eu

PATH=$BUILD:$PATH
JOBS=5000 SRUN_JOBS=100 ROUNDS=${BENCH_ROUNDS:-11}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# cost JOBS ARGUMENT...: prints the microseconds for each job.
cost() {
	seq "$1" >list
	jobs=$1
	shift
	rm -rf log
	start=$(date +%s%N)
	weft -a list "$@" >&2
	echo $((($(date +%s%N) - start) / 1000 / jobs))
}

# quartiles EXPRESSION: of its values over the rounds, the median first.
quartiles() {
	awk "{ print $1 }" rounds | sort -g | awk '{ v[NR] = $1 } END {
		printf "%.2f (%.2f-%.2f)", v[int((NR + 1) / 2)], v[int((NR + 3) / 4)], v[NR + 1 - int((NR + 3) / 4)]
	}'
}

# row NAME COLUMN LOCAL-COLUMN
row() {
	printf '%-22s %s us, ratio %s\n' "$1" "$(quartiles "\$$2")" "$(quartiles "\$$2 / \$$3")"
}

for _ in $(seq "$ROUNDS"); do
	{
		cost $JOBS -j2 /bin/true
		cost $JOBS -j1 --slurm /bin/true
		cost $JOBS -j2 --joblog log /bin/true
		cost $JOBS -j1 --joblog log --slurm /bin/true
		cost $SRUN_JOBS -j2 srun --quiet --nodes=1 --ntasks=1 --exact /bin/true
	} >round
	paste -s round >>rounds
done
row local 1 1
row --slurm 2 1
row 'local, with a log' 3 3
row '--slurm, with a log' 4 3
row 'one srun a job' 5 1
