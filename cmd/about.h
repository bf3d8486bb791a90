/* What weft tells about itself.  Each of these prints to stdout and exits. */
#ifndef CMD_ABOUT_H
#define CMD_ABOUT_H

_Noreturn void show_help(void);
_Noreturn void show_version(void);
_Noreturn void show_features(void);

#endif
