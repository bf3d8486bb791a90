/* Decides what the slot's present task may do to a file that the broker holds open. */
#ifndef BROKER_RIGHTS_H
#define BROKER_RIGHTS_H

#include "proto/grants.h"

struct file {
	int fd;
	struct stat status;
	char path[PATH_MAX]; /* where the kernel says that it is */
};

struct rights {
	int own_fds; /* the broker's /proc/self/fd */
	struct grants *run, own;
	void *linked; /* for tsearch: files whose every name is known to be in a writable grant */
	size_t linked_count;
	struct file
	    last; /* the last that it was found to be free to change, as it often will again */
};

/* Fills in file.  It takes over fd, which may be -1 with errno set.  After 0, close file->fd. */
int rights_examine(const struct rights *rights, struct file *file, int fd);

static inline bool
file_can_be_granted(const struct file *file)
{
	return file->path[0] == '/' && file->status.st_nlink > 0 && !S_ISLNK(file->status.st_mode);
}

void rights_forget_task(struct rights *rights);

/* WEFT_READ and its kin, as Landlock would see it. */
unsigned rights_access(const struct rights *rights, const struct file *file);

/* Whether it is beneath a writable grant, and nowhere else as well. */
bool rights_may_change(struct rights *rights, const struct file *file);

/* The task is about to link it to another name, which Landlock will keep in a writable grant. */
void rights_note_link(struct rights *rights, const struct file *file);

#endif
