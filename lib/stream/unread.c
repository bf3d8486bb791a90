#include "stream/unread.h"

#include <stdio.h>

/* glibc exports its chain of open streams and the lock on that, but declares neither. */
extern FILE *first_file __asm__("_IO_list_all");
void lock_files(void) __asm__("_IO_list_lock");
void unlock_files(void) __asm__("_IO_list_unlock");

bool
unread_in_stdio(const struct fd_list *descriptors)
{
	bool found = false;

	if (descriptors->count == 0)
		return false;
	lock_files();
	for (const FILE *file = first_file; file != NULL && !found; file = file->_chain)
		found = fd_list_has(descriptors, file->_fileno) &&
		    file->_IO_read_ptr < file->_IO_read_end;
	unlock_files();
	return found;
}
