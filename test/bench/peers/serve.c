/*
 * serve inline|fork|kept schema.xsd directory
 *
 * The floors under examples/service.c: its protocol and parser, for one trusted client at a time.
 * A request is parsed in this process, in a bare fork, or in a confined kept worker.
 */
#include <err.h>
#include <libxml/parser.h>
#include <libxml/xmlschemas.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

static xmlSchema *schema;
static weft_scope *scope;
static weft_worker *worker;

static bool
is_valid(const char *name, bool must_free)
{
	xmlDoc *document = xmlReadFile(name, NULL, XML_PARSE_NONET);
	xmlSchemaValidCtxt *context = xmlSchemaNewValidCtxt(schema);
	bool result = document != NULL && xmlSchemaValidateDoc(context, document) == 0;

	if (must_free) {
		xmlSchemaFreeValidCtxt(context);
		xmlFreeDoc(document);
	}
	return result;
}

static void
answer(int client, bool is_good)
{
	dprintf(client, "%s\n", is_good ? "valid" : "invalid");
}

static void
serve_inline(int client, const char *name)
{
	answer(client, is_valid(name, true));
}

static void
serve_forked(int client, const char *name)
{
	if (fork() == 0) {
		answer(client, is_valid(name, false));
		_exit(0);
	}
}

static int
validate(weft_task *task, void *arg)
{
	return !is_valid(weft_input(task).data, true);
}

static void
serve_kept(int client, const char *name)
{
	weft_outcome *outcome = weft_call(scope,
	    &(weft_spec){ .fn = validate, .input = { name, strlen(name) }, .worker = worker });

	answer(client, outcome != NULL && outcome->kind == WEFT_COMPLETED);
	weft_outcome_free(outcome);
}

static void
open_worker(void)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = weft_new();

	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_allow(sandbox, WEFT_SHARED_WORKERS);
	weft_allow_path(sandbox, ".", WEFT_READ);
	weft_confine(run, sandbox);
	weft_timeout(run, 60000);
	if ((scope = weft_open(run)) == NULL || (worker = weft_worker_open(scope)) == NULL)
		err(1, "cannot open a worker");
	weft_free(run);
	weft_sandbox_free(sandbox);
}

static int
listen_on_loopback(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (fd == -1 || bind(fd, (struct sockaddr *)&address, size) == -1 || listen(fd, 1) == -1 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) == -1)
		err(1, "cannot listen");
	warnx("port %d", ntohs(address.sin_port));
	return fd;
}

int
main(int argc, char **argv)
{
	void (*serve)(int client, const char *name) = serve_inline;

	if (argc != 4)
		errx(2, "usage: serve inline|fork|kept schema.xsd directory");
	if ((schema = xmlSchemaParse(xmlSchemaNewParserCtxt(argv[2]))) == NULL)
		errx(1, "cannot load %s", argv[2]);
	if (chdir(argv[3]) == -1)
		err(1, "%s", argv[3]);
	if (strcmp(argv[1], "fork") == 0) {
		signal(SIGCHLD, SIG_IGN);
		serve = serve_forked;
	} else if (strcmp(argv[1], "kept") == 0) {
		open_worker();
		serve = serve_kept;
	}
	for (int listener = listen_on_loopback(), client;
	     (client = accept(listener, NULL, NULL)) != -1; close(client)) {
		char name[256] = "";

		if (read(client, name, sizeof(name) - 1) > 0) {
			name[strcspn(name, "\n")] = '\0';
			serve(client, name);
		}
	}
	err(1, "accept");
}
