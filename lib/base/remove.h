/* Removing a tree that an enemy has made.  No link is followed, and no mount point is entered. */
#ifndef BASE_REMOVE_H
#define BASE_REMOVE_H

/* directory is open for reading, and may be written to. */
int remove_contents(int directory);
/* A relative path starts from the directory at.  It is no error if the path is missing. */
int remove_tree(int at, const char *path);

/* How many entries there are from its offset on, or -1. */
long remove_count(int directory);

#endif
