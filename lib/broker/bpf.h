/* A notification does not say why a call was held up, so the broker asks the allow-list itself. */
#ifndef BROKER_BPF_H
#define BROKER_BPF_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>

/* What the kernel would get from the program.  An instruction that is not known means death. */
uint32_t bpf_run(const struct sock_fprog *program, const struct seccomp_data *call);

#endif
