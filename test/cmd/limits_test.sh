# The limits on a whole job.  The library's own tests try how closely they hold.
. "$(dirname "$0")/common.sh"

# For a job's script: "hold SIZE" fills so much memory, and keeps it for 20 seconds.
HOLD='hold() { dd if=/dev/zero bs="$1" count=1 iflag=fullblock status=none | sleep 20; };'

memory_is_that_of_all_processes() {
	exits 1 weft -k --memory 100M --joblog log --shell "$HOLD"'
	    for i in $(seq {}); do hold 40M & done; wait' ::: 4 0
	has err "'4': crashed: memory limit of 100 MiB (reached "
	same 2 "$(wc -l <err)"
	same 'crashed:quota completed:returned' "$(logged 10,11)"
	[ "$(logged 15 | cut -d ' ' -f 1)" -gt $((100 << 20)) ]
}

reserved_memory_is_not_counted() {
	gives '' weft --memory 64M dd if=/dev/null status=none bs={} conv=swab ::: 200M
}

cpu_time_is_that_of_all_processes() {
	exits 1 weft --cpu-time 1 --shell 'for i in $(seq {}); do
	    timeout 0.3 sh -c "while :; do :; done"; done' ::: 200
	has err 'crashed: CPU time limit of 1 s (reached '
}

a_pipeline_past_its_cpu_time_is_not_completed() {
	exits 1 weft --cpu-time 200ms --shell=sh 'sha256sum {} | cut -c1-8' ::: /dev/zero
	has err 'crashed: CPU time limit of 0.2 s (reached '
}

processes_are_limited() {
	exits 1 weft -k --pids-limit 10 --shell 'for i in $(seq {}); do sleep 20 & done; wait' ::: 30 0
	has err "'30': crashed: limit of 10 processes and threads (reached "
	has err '2 jobs: 1 completed, 1 crashed'
}

the_log_has_the_peak_of_the_job_itself() {
	gives '' weft --joblog log dd if=/dev/zero of=/dev/null count=1 status=none bs={} ::: 1 50M
	set -- $(logged 15)
	[ "$1" -lt $((20 << 20)) ]
	[ "$2" -ge $((49 << 20)) ]
}

a_cgroup_that_will_not_do_is_refused() {
	refuses "--cgroup 'none': No such file" weft --cgroup none --joblog log true ::: a
	refuses "--cgroup '.': " weft --cgroup . --joblog log true ::: a
	has err 'not a cgroup'
	[ ! -e log ]
}

# As the manual has it: weft moves into a child of the directory, which must hold no process.
a_delegated_cgroup_does_the_counting() {
	[ -n "${WEFT_TEST_CGROUP:-}" ] || skip 'WEFT_TEST_CGROUP names no cgroup to play in'
	cat >batch.sh <<'END'
dir=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)
mkdir "$dir/main" && echo $$ >"$dir/main/cgroup.procs" &&
    exec weft --cgroup "$dir" "$@"
END
	group=$WEFT_TEST_CGROUP/batch-$$
	mkdir "$group"
	set -- sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$group"
	refuses 'process' "$@" weft --cgroup "$group" true ::: a
	exits 1 "$@" sh batch.sh --memory 30M --shell "$HOLD"' hold {}' ::: 60M
	has err 'crashed: memory limit of 30 MiB'
	rmdir "$group/main" "$group"
}

suite memory_is_that_of_all_processes reserved_memory_is_not_counted \
    cpu_time_is_that_of_all_processes processes_are_limited the_log_has_the_peak_of_the_job_itself \
    a_pipeline_past_its_cpu_time_is_not_completed \
    a_cgroup_that_will_not_do_is_refused a_delegated_cgroup_does_the_counting
