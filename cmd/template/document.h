/* Reads the here-documents of a script. */
#ifndef CMD_DOCUMENT_H
#define CMD_DOCUMENT_H

#include "template/scanner.h"

void scan_delimiter(struct scanner *s); /* after << */
void scan_bodies(struct scanner *s);    /* after a newline */

#endif
