/*
 * Sending tasks to the scope.  A small input goes with its spec.  A large one is written to a file
 * in memory, which is sealed and attached, so that the scope never copies it.  If there can be no
 * such file, as under a limit on the size of files, the input follows its spec in pieces.
 */
#ifndef CALLER_SENDER_H
#define CALLER_SENDER_H

#include "caller/link.h"
#include "caller/pending.h"

enum input_use { INPUT_COPIED, INPUT_LENT /* until its outcome is taken */ };

struct sender {
	struct link *link;
	struct buffer head;        /* room to pack one */
	struct pending_tasks lent; /* those whose input is not all sent, each in its turn */
	size_t file_count;         /* of the outstanding tasks, those that have had a file */
};

void sender_init(struct sender *sender, struct link *link);

/* Sends the head of the spec and this input.  direct is the worker's end of a channel, or -1. */
int sender_send(struct sender *sender, struct pending_task *task, const struct packed *packed,
    weft_bytes input, enum input_use use, int direct);
/* Sends the requests that have been added, and a little more of the lent inputs. */
void sender_flush(struct sender *sender);
/* For a task that has its outcome: reads no more of its input. */
void sender_forget(struct sender *sender, struct pending_task *task);

static inline bool
sender_is_busy(const struct sender *sender)
{
	return !TAILQ_EMPTY(&sender->lent);
}

#endif
