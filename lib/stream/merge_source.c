#include "stream/merge_source.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

enum { READ_SIZE = 64 << 10 };

static struct recipe
recipe_for(const weft_run *run, enum recipe_stage stage)
{
	return (struct recipe){
		.stage = stage,
		.spawner = run->spawner,
		.is_confined = run->sandbox != NULL,
	};
}

int
strand_check(weft_stream *source, const weft_run *run)
{
	struct recipe recipe = recipe_for(run, RECIPE_CHECK);

	recipe_stream(&recipe, source);
	return recipe.error != 0 ? fail(recipe.error) : 0;
}

static int
submit_packed(weft_scope *scope, struct recipe *recipe, int channel)
{
	weft_spec spec = { .fn = pump_main, .descriptors = recipe->descriptors };

	if (recipe->error != 0)
		return fail(recipe->error);
	recipe->descriptors[recipe->descriptor_count] = (weft_descriptor){ channel, channel };
	spec.descriptor_count = recipe->descriptor_count + 1;
	spec.input = (weft_bytes){ buffer_data(&recipe->packed), buffer_size(&recipe->packed) };
	if (handle_submit(scope, &spec) == -1)
		return -1;
	/* The outbox holds a copy of each descriptor until it is sent. */
	link_flush(&scope->link);
	return 0;
}

static int
submit(struct crew *crew, const struct pump_orders *orders)
{
	struct recipe recipe = recipe_for(crew->run, RECIPE_PACK);
	int result;

	if (buffer_append(&recipe.packed, orders, sizeof(*orders)) == -1)
		return -1;
	recipe_stream(&recipe, orders->source);
	result = submit_packed(crew->scope, &recipe, orders->channel);
	buffer_free(&recipe.packed);
	return result;
}

int
strand_open(struct strand *strand, struct crew *crew, weft_stream *source, enum pump_mode mode)
{
	int ends[2], result;

	*strand = (struct strand){ .channel = -1 };
	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	strand->channel = ends[0];
	result = submit(crew,
	    &(struct pump_orders){
	        .source = source,
	        .quota = crew->run->settings.quota[WEFT_OUTPUT_BYTES],
	        .channel = ends[1],
	        .spawner = crew->run->spawner,
	        .mode = mode,
	    });
	fd_close(&ends[1]);
	return result;
}

void
strand_close(struct strand *strand)
{
	fd_close(&strand->channel);
	buffer_free(&strand->inbox);
}

int
strand_grant(struct strand *strand, size_t credits)
{
	uint32_t grant = (uint32_t)credits;

	if (message_send(strand->channel, &grant, sizeof(grant), NULL, MSG_DONTWAIT) == -1)
		return errno == ECONNRESET ? fail(EPIPE) : -1;
	strand->unused += credits;
	return 0;
}

int
strand_read(struct strand *strand)
{
	void *room = buffer_reserve(&strand->inbox, READ_SIZE);
	ssize_t size;

	if (room == NULL)
		return -1;
	size = TEMP_FAILURE_RETRY(recv(strand->channel, room, READ_SIZE, MSG_DONTWAIT));
	/* A worker that leaves credits unread resets the channel, after all that it sent. */
	if (size == 0 || (size == -1 && errno == ECONNRESET))
		return fail(EPIPE);
	if (size == -1)
		return errno == EAGAIN ? 0 : -1;
	buffer_commit(&strand->inbox, (size_t)size);
	return 1;
}

static bool
is_sound_verdict(struct verdict verdict)
{
	bool succeeded = verdict.cause == WEFT_CAUSE_RETURNED && verdict.code == 0;

	return weft_kind_name(verdict.kind) != NULL && weft_cause_name(verdict.cause) != NULL &&
	    (verdict.kind == WEFT_COMPLETED) == succeeded;
}

static bool
is_sound(const struct notice *notice, size_t credits, uint64_t room)
{
	if (!notice_is_element(notice))
		room = 0;
	for (int i = 0; i < PART_COUNT; room -= notice->sizes[i++])
		if (notice->sizes[i] > room)
			return false;
	if (notice_is_element(notice))
		return credits > 0 && is_sound_verdict(notice->summary.verdict) &&
		    (notice->type == NOTICE_ELEMENT ||
		        notice->summary.verdict.kind != WEFT_COMPLETED);
	return notice->type == NOTICE_READY ||
	    (notice->type == NOTICE_IDLE && notice->number <= credits);
}

static uint64_t
body_size(const struct notice *notice)
{
	return notice->sizes[PART_VALUE] + notice->sizes[PART_OUTPUT] +
	    notice->sizes[PART_DIAGNOSTICS];
}

int
strand_peek(const struct strand *strand, uint64_t quota, struct notice *notice)
{
	size_t held = buffer_size(&strand->inbox);

	if (held < sizeof(*notice))
		return 0;
	memcpy(notice, buffer_data(&strand->inbox), sizeof(*notice));
	if (!is_sound(notice, strand->unused, quota))
		return -1;
	return held - sizeof(*notice) >= body_size(notice);
}

static int
unpack(const struct notice *notice, const char *body, weft_outcome *outcome)
{
	weft_bytes *parts[] = { &outcome->value, &outcome->output, &outcome->diagnostics };

	outcome_from_summary(outcome, (size_t)notice->number, &notice->summary);
	for (int i = 0; i < PART_COUNT; body += notice->sizes[i++])
		if (bytes_copy(parts[i], (weft_bytes){ body, (size_t)notice->sizes[i] }) == -1)
			return -1;
	return 0;
}

void
strand_accept(struct strand *strand, const struct notice *notice, struct element *element)
{
	if (notice->type == NOTICE_IDLE)
		strand->unused -= (size_t)notice->number;
	if (notice_is_element(notice)) {
		strand->unused--;
		strand->received++;
		element->is_last = notice->type == NOTICE_LAST_ELEMENT;
		if (unpack(notice, buffer_data(&strand->inbox) + sizeof(*notice),
		        &element->outcome) == -1)
			element_spoil(element, WEFT_CAUSE_SYSTEM, ENOMEM);
	}
	buffer_consume(&strand->inbox, sizeof(*notice) + (size_t)body_size(notice));
}
