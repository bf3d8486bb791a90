#!/bin/sh
# usage: BUILD=DIRECTORY slurm_cluster.sh PACKAGES COMMAND [ARG...]
#
# Runs a command beside a Slurm cluster with the nodes n1, n2 and n3, of 2 CPUs each.  It needs root.
#
# Debian's packages are only unpacked, into the directory PACKAGES, so none of their scripts runs.
# They are laid over /usr in namespaces of the cluster's own, whose network has loopback addresses
# alone.  This script is process 1 there, so nothing can outlast it.  The daemons and the command run
# as the user nobody, who can change no cgroup and no setting of the machine.
set -eu

SLURM_PACKAGES='munge slurm-client slurm-wlm-basic-plugins slurmctld slurmd'
AS_NOBODY="setpriv --reuid=nobody --regid=$(id -g nobody) --init-groups"

# shellcheck disable=SC2086
unpack() {
	[ -n "$(apt-cache pkgnames slurmctld)" ] || apt-get update
	missing=$(apt-get -s --no-install-recommends install $SLURM_PACKAGES |
	    awk '$1 == "Inst" { print $2 }')
	new=$packages.new
	rm -rf "$new"
	mkdir -p "$new"
	(cd "$new" && apt-get -qq -o APT::Sandbox::User=root download $SLURM_PACKAGES $missing)
	for package in "$new"/*.deb; do
		dpkg-deb -x "$package" "$new"
	done
	for program in "$new"/usr/sbin/*-wlm; do
		ln -s "${program##*/}" "${program%-wlm}"
	done
	mv "$new/usr" "$packages"
	rm -r "$new"
}

# Slurm ignores 127.0.0.1 when it asks whether the machine has an address at all.
isolate() {
	mount -t overlay overlay -o "lowerdir=$packages:/usr" /usr
	mount -t tmpfs -o mode=755 tmpfs /run
	install -d -o nobody "$CLUSTER" /run/munge /run/source /run/build
	hostname cluster
	echo '127.0.0.1 localhost
127.0.0.2 cluster' >"$CLUSTER/hosts"
	mount --bind "$CLUSTER/hosts" /etc/hosts
	ip link set lo up
	ip address add 127.0.0.2/8 dev lo
}

# That user may be unable to reach them where they are, as under /root.
show_trees() {
	mount --bind "$BUILD" /run/build
	mount --bind . /run/source
	cd /run/source
	export BUILD=/run/build HOME=/nonexistent TMPDIR=/tmp
}

configure() {
	cat >"$SLURM_CONF" <<-END
		ClusterName=test
		SlurmctldHost=cluster
		SlurmUser=nobody
		SlurmdUser=nobody
		StateSaveLocation=$CLUSTER/state
		SlurmctldPidFile=$CLUSTER/controller.pid
		SlurmctldLogFile=$CLUSTER/controller.log
		SlurmdSpoolDir=$CLUSTER/%n
		SlurmdPidFile=$CLUSTER/%n.pid
		SlurmdLogFile=$CLUSTER/%n.log
		SlurmdParameters=config_overrides
		ProctrackType=proctrack/linuxproc
		TaskPlugin=task/none
		JobAcctGatherType=jobacct_gather/none
		MpiDefault=none
		MailProg=/bin/true
		SelectType=select/cons_tres
		SelectTypeParameters=CR_CPU
		SchedulerParameters=batch_sched_delay=0,sched_interval=1
		KillWait=10
		EioTimeout=2
		AuthInfo=cred_expire=5
		NodeName=n[1-3] NodeHostname=cluster NodeAddr=127.0.0.2 Port=[17001-17003] CPUs=2 RealMemory=1000
		PartitionName=all Nodes=ALL Default=YES
	END
}

start() {
	$AS_NOBODY "$@" >>"$CLUSTER/daemons.log" 2>&1 &
	daemons="$! $daemons"
}

await() {
	tries=0
	until "$@" >/dev/null 2>&1; do
		[ $((tries += 1)) -lt 600 ] || { tail "$CLUSTER"/*.log >&2; exit 1; }
		sleep 0.1
	done
}

is_up() {
	[ "$(sinfo -h -t idle -o %D)" = 3 ]
}

stop() {
	for daemon in $daemons; do
		kill "$daemon" && wait "$daemon" || :
	done
}

if [ $$ != 1 ]; then
	[ "$(id -u)" = 0 ] || { echo 'Only root can start a Slurm cluster' >&2; exit 1; }
	packages=$(realpath -m "$1")
	shift
	[ -d "$packages" ] || unpack
	exec unshare --mount --net --uts --ipc --pid --fork --kill-child --mount-proc \
	    sh "$0" "$packages" "$@"
fi

packages=$1 daemons=
shift
export CLUSTER=/run/cluster SLURM_CONF=/run/cluster/slurm.conf
isolate
show_trees
configure
trap stop EXIT
trap 'exit 1' HUP INT TERM
$AS_NOBODY mungekey --create --keyfile "$CLUSTER/key"
start munged --foreground --key-file "$CLUSTER/key" --seed-file "$CLUSTER/seed" \
    --pid-file "$CLUSTER/munged.pid"
await munge --no-input
start slurmctld -D
for node in n1 n2 n3; do
	start slurmd -D -N $node
done
await is_up
$AS_NOBODY "$@"
