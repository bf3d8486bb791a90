/* Reads the words and here-documents of a script. */
#ifndef CMD_QUOTING_H
#define CMD_QUOTING_H

#include "template/scanner.h"

bool scan_sees_word(const struct scanner *s);
void scan_word(struct scanner *s, struct operand *operand, bool may_assign);
void scan_double_parentheses(struct scanner *s); /* after the opening ones */
void scan_delimiter(struct scanner *s);          /* after << */
void scan_bodies(struct scanner *s);             /* after a newline */
void scan_drop_documents(struct scanner *s);     /* whose bodies never came */

#endif
