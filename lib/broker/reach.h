/* What the slot's present task has been granted, for files that the broker holds open. */
#ifndef BROKER_REACH_H
#define BROKER_REACH_H

#include "proto/grants.h"

struct file {
	int fd;
	struct stat status;
	char path[PATH_MAX]; /* where the kernel says that it is */
};

struct reach {
	int own_fds; /* the broker's directory of them in /proc */
	struct grants *run;
	struct grants own;
	void *linked; /* a tree of the files whose every name is known to be within reach */
	size_t linked_count;
	struct file last; /* that it may change; a program tends to make several changes in a row */
};

/* It takes over fd, which may be -1 with errno set.  After 0, close file->fd. */
int reach_examine(const struct reach *reach, struct file *file, int fd);

void reach_forget_task(struct reach *reach);

/* WEFT_READ and its kin, as Landlock would see it. */
unsigned reach_access(const struct reach *reach, const struct file *file);

/* Whether it is beneath a writable grant, and nowhere else as well. */
bool reach_may_change(struct reach *reach, const struct file *file);

/* The task is about to give it another name, which Landlock will keep within reach. */
void reach_note_link(struct reach *reach, const struct file *file);

#endif
