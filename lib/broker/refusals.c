#include "broker/refusals.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "proto/order.h"
#include "sandbox/filter.h"

enum { SOCKET_TYPE = 0xf };

static bool
has_room(const struct refusals *refusals)
{
	return refusals->control != -1 &&
	    buffer_size(&refusals->told) / sizeof(struct refusal) < WEFT_MAX_REFUSALS;
}

static bool
was_told(const struct refusals *refusals, const struct refusal *refusal)
{
	for (size_t at = 0; at < buffer_size(&refusals->told); at += sizeof(*refusal)) {
		const struct refusal *told = (const void *)(buffer_data(&refusals->told) + at);

		if (told->kind == refusal->kind && told->access == refusal->access &&
		    strcmp(told->text, refusal->text) == 0)
			return true;
	}
	return false;
}

static void
note(const struct call *call, const struct refusal *refusal)
{
	struct refusals *refusals = &call->context->refusals;
	struct {
		struct report report;
		struct refusal refusal;
	} packet = { { .type = REPORT_REFUSED }, *refusal };

	if (!was_told(refusals, refusal) && call_is_waiting(call) &&
	    buffer_append(&refusals->told, refusal, sizeof(*refusal)) == 0)
		report_send(refusals->control, &packet.report,
		    offsetof(struct refusal, text) + strlen(refusal->text));
}

void
refusals_note_path(const struct call *call, const char *path, unsigned access)
{
	struct refusal refusal = { .kind = WEFT_REFUSED_PATH, .access = (uint8_t)access };

	memcpy(refusal.text, path, strnlen(path, sizeof(refusal.text) - 1));
	if (has_room(&call->context->refusals))
		note(call, &refusal);
}

static bool
is_internet(uint64_t family)
{
	return family == AF_INET || family == AF_INET6;
}

static bool
name_address(const struct call *call, struct refusal *refusal)
{
	const __u64 *arguments = call->notice.data.args;
	char host[INET6_ADDRSTRLEN + 32], port[8];
	struct sockaddr_storage address = { 0 };
	socklen_t size = (socklen_t)arguments[2];

	if (size > sizeof(address) || call_read(call, arguments[1], &address, size) == -1 ||
	    !is_internet(address.ss_family) ||
	    getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
	        NI_NUMERICHOST | NI_NUMERICSERV) != 0)
		return false;
	snprintf(refusal->text, sizeof(refusal->text),
	    address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
	return true;
}

static bool
is_plain_socket(const __u64 *arguments)
{
	uint64_t type = arguments[1] & SOCKET_TYPE, protocol = arguments[2];

	return is_internet(arguments[0]) &&
	    ((type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) ||
	        (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)));
}

static weft_refusal
classify(const struct call *call, struct refusal *refusal)
{
	const __u64 *arguments = call->notice.data.args;

	switch (call->notice.data.nr) {
	case SCMP_SYS(clone):
		return arguments[0] & (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_PARENT) ?
		    WEFT_REFUSED_CALL :
		    WEFT_REFUSED_PROCESS;
	case SCMP_SYS(fork):
	case SCMP_SYS(vfork):
		return WEFT_REFUSED_PROCESS;
	case SCMP_SYS(socket):
		if (arguments[0] == AF_UNIX)
			snprintf(refusal->text, sizeof(refusal->text), "socket(AF_UNIX)");
		return is_plain_socket(arguments) ? WEFT_REFUSED_NETWORK : WEFT_REFUSED_CALL;
	case SCMP_SYS(connect):
	case SCMP_SYS(bind):
		return name_address(call, refusal) ? WEFT_REFUSED_NETWORK : WEFT_REFUSED_CALL;
	case SCMP_SYS(listen):
	case SCMP_SYS(setsockopt):
		return WEFT_REFUSED_NETWORK;
	default:
		return WEFT_REFUSED_CALL;
	}
}

void
refusals_note_call(const struct call *call)
{
	const struct seccomp_data *data = &call->notice.data;
	struct refusal refusal = { 0 };

	if (!has_room(&call->context->refusals))
		return;
	filter_call_name(data->arch, data->nr, refusal.text, sizeof(refusal.text));
	refusal.kind = (uint8_t)(data->arch == seccomp_arch_native() ? classify(call, &refusal) :
	                                                               WEFT_REFUSED_CALL);
	note(call, &refusal);
}
