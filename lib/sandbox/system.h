/* The fixed lists of the system's files that a sandbox can take in. */
#ifndef SANDBOX_SYSTEM_H
#define SANDBOX_SYSTEM_H

/* Each holds patterns for glob(3) and ends in a NULL.  A system may lack any of the entries. */
extern const char *const system_programs[];
extern const char *const system_settings[];
extern const char *const system_devices[]; /* to read */
extern const char *const system_sinks[];   /* to read and write */
extern const char *const system_locale[];
extern const char *const system_network[];

#endif
