/* LOG.printed: how large the file must be to which an interrupted batch has printed its output. */
#ifndef CMD_PRINTED_H
#define CMD_PRINTED_H

#include "log/joblog.h"
#include "log/sidecar.h"

/* Exits with a message if the output file has lost output.  It changes nothing. */
void printed_check(struct sidecar *file, const struct joblog *log);
/* Takes note of this run's standard output, once that has been repaired. */
void printed_start(struct sidecar *file, const struct joblog *log);

#endif
