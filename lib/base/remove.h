/* Removing a tree that a hostile task has made.  It follows no link and enters no mount point. */
#ifndef BASE_REMOVE_H
#define BASE_REMOVE_H

/* directory is open for reading, and may be written to. */
int remove_contents(int directory);
/* A relative path starts from the directory at.  It is no error if the path is missing. */
int remove_tree(int at, const char *path);

/* How many entries there are from its offset on, or -1. */
long remove_count(int directory);

#endif
