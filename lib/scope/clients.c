#include "scope/clients.h"

#include "scope/intake.h"

static void
client_free(struct scope *scope, struct client *client)
{
	TAILQ_REMOVE(&scope->clients, client, link);
	reply_free(&client->reply);
	watch_close(&client->requests);
	chain_close(&client->attachments);
	buffer_free(&client->bytes);
	nofork_free(&scope->heap, client, sizeof(*client));
}

struct client *
clients_add(struct scope *scope, int channel, int attachments)
{
	struct client *client = nofork_alloc(&scope->heap, sizeof(*client));
	int result;

	if (client == NULL) {
		if (!TAILQ_EMPTY(&scope->clients))
			fd_close_all((int[]){ channel, attachments }, 2);
		return NULL;
	}
	*client = (struct client){
		.is_line = !TAILQ_EMPTY(&scope->clients),
		.bytes.is_nofork = true,
		.attachments = { attachments, attachments },
	};
	TAILQ_INIT(&client->entries);
	TAILQ_INSERT_TAIL(&scope->clients, client, link);
	watch_init(&client->requests, scope->epoll, WATCH_REQUESTS, client);
	result = reply_init(&client->reply, scope->epoll, channel, attachments);
	if (intake_listen(client, channel) == 0 && result != -1)
		return client;
	if (client->is_line)
		client_free(scope, client);
	return NULL;
}

void
clients_add_line(struct scope *scope, struct passed_fds *passed)
{
	struct client *line;

	if (passed->count != 2 ||
	    scope_free_descriptors(scope, DESCRIPTORS_TO_START) < DESCRIPTORS_TO_START) {
		scope->needs_room = true;
		passed_fds_close(passed);
	} else if ((line = clients_add(scope, passed->fds[0], passed->fds[1])) != NULL) {
		scope->is_ending |= reply_add(&line->reply, FRAME_READY, 0, no_bytes) == -1;
	}
}

void
clients_attach(struct pool *pool)
{
	struct client *client;

	pool->scope->scheduler.barrier = SIZE_MAX;
	TAILQ_FOREACH(client, &pool->scope->clients, link)
		intake_attach(pool, client);
}

bool
clients_have_attachments_due(const struct scope *scope)
{
	const struct client *client;

	TAILQ_FOREACH(client, &scope->clients, link)
		if (client->attachments_due > 0)
			return true;
	return false;
}

void
clients_reply(struct scope *scope)
{
	struct client *client, *next;

	TAILQ_FOREACH_SAFE(client, &scope->clients, link, next)
		if (client->is_line && client->requests.fd == -1 && TAILQ_EMPTY(&client->entries) &&
		    (!client->kept.exists || TAILQ_EMPTY(&client->kept.waiting)))
			client_free(scope, client);
		else
			scope->is_ending |= reply_send(&client->reply, scope->now) == -1;
}
