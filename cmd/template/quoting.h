/* Reads the words of a script. */
#ifndef CMD_QUOTING_H
#define CMD_QUOTING_H

#include "template/scanner.h"

bool scan_sees_word(const struct scanner *s);
void scan_word(struct scanner *s, struct operand *operand, bool may_assign);
void scan_double_parentheses(struct scanner *s); /* after the opening ones */
/* Takes one step between double quotes, in arithmetic or in a here-document. */
void scan_quoted(struct scanner *s);
/* Takes a placeholder, if one is next.  before and after lead from quote into "..." and back. */
bool scan_placeholder(struct scanner *s, char quote, const char *before, const char *after);
void scan_literal(struct scanner *s, char quote); /* one byte, which stands within that quote */
/* ${1} and ${#} are the shell's, although a placeholder seems to follow the dollar. */
bool scan_sees_parameter(const struct scanner *s);

#endif
