/* The command line.  Parsing exits on a usage error, and after --help, --version or --features. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "options/command.h"
#include "options/confine.h"
#include "options/control.h"
#include "options/input.h"
#include "options/output.h"
#include "options/slurm.h"

struct options {
	struct input_options input;
	struct slurm_options slurm;
	struct command_options command;
	struct control_options control;
	struct output_options output;
	struct confine_options confine;
	struct text with_values; /* the spellings that take a value, to read an inner weft by */
};

void options_parse(struct options *options, int argc, char **argv);

#endif
