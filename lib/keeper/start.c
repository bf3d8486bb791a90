#include "keeper/start.h"

#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "keeper/broker_hold.h"
#include "keeper/spawn.h"
#include "sandbox/replaced.h"
#include "worker/function.h"

static void
replace(int *fd, int replacement)
{
	fd_close(fd);
	*fd = replacement;
}

static void
replace_records(struct keeper *keeper, int fd)
{
	replace(&keeper->parent.fds[KEEPER_RECORDS], fd);
	if (fstat(fd, &keeper->parent.records_pipe) == -1)
		keeper->error = errno;
}

static void
unpack(struct keeper *keeper, const struct order *order, const struct passed_fds *passed,
    struct launch *launch)
{
	launch->type = order->type;
	launch->task = broker_begin_task(keeper->parent.broker_state);
	launch->is_crowded = order->is_crowded;
	launch->pipes_value = order->pipes_value;
	launch->is_tied = false;
	launch->count = 0;
	for (size_t i = 0; i < passed->count; i++) {
		if (order->as[i] == AS_SPECS)
			replace(&keeper->parent.fds[KEEPER_SPECS], passed->fds[i]);
		else if (order->as[i] == AS_RECORDS)
			replace_records(keeper, passed->fds[i]);
		else
			launch->moves[launch->count++] =
			    (weft_descriptor){ passed->fds[i], order->as[i] };
	}
	launch->has_new_pipes = launch->count < passed->count;
}

static pid_t
launch_worker(struct keeper *keeper, const struct launch *launch)
{
	pid_t worker = standby_launch(&keeper->standby, &keeper->parent, launch);

	if (worker != 0)
		return worker;
	if (launch->type == ORDER_COMMAND)
		return spawn_command(&keeper->parent, launch);
	if ((worker = fork()) == 0)
		function_main(&keeper->parent, launch);
	return worker;
}

static int
prepare_to_watch(struct keeper *keeper, const struct order *order, const struct launch *launch)
{
	if (order->may_shorten_slice && !keeper->has_short_slice)
		process_shorten_slice();
	keeper->has_short_slice |= order->may_shorten_slice;
	if ((order->limits.of[LIMIT_MEMORY] != 0 || order->limits.of[LIMIT_CPU] != 0 ||
	        order->has_grants) &&
	    confine_make_dumpable(&keeper->parent.image->confine))
		standby_dismiss(&keeper->standby);
	if (private_tmp_begin(&keeper->tmp, &keeper->parent, order->run_has_had_grants) == -1)
		return -1;
	return meter_begin(&keeper->meter, &keeper->parent, order, launch, &keeper->mounts);
}

/* EAGAIN asks for a new keeper.  Its first task goes ahead, however often files are replaced. */
static int
check_grants(struct keeper *keeper)
{
	const struct parent *parent = &keeper->parent;
	bool is_stale = keeper->has_had_task &&
	    keeper->fingerprint !=
	        replaced_fingerprint(&parent->image->grants, parent->fds[KEEPER_OUTSIDE]);

	keeper->has_had_task = true;
	return is_stale ? fail(EAGAIN) : 0;
}

pid_t
keeper_start_worker(
    struct keeper *keeper, const struct order *order, const struct passed_fds *passed)
{
	struct launch launch;
	pid_t worker;

	if (order->settles)
		placement_settle(&keeper->parent.image->placement);
	unpack(keeper, order, passed, &launch);
	if (order->type == ORDER_FUNCTION)
		value_file_open(&keeper->parent);
	if (keeper->error != 0 || passed->count != order->count)
		worker = fail(keeper->error != 0 ? keeper->error : EMFILE);
	else
		worker =
		    check_grants(keeper) == 0 && prepare_to_watch(keeper, order, &launch) != -1 ?
		    launch_worker(keeper, &launch) :
		    -1;
	for (size_t i = 0; i < launch.count; i++) {
		if (worker != -1 && i + order->own_count < launch.count)
			keeper->standard[launch.moves[i].as] = launch.moves[i].fd;
		else
			fd_close(&launch.moves[i].fd);
	}
	return worker;
}
