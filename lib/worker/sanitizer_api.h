/* What the sanitizers of gcc and clang offer.  Each is NULL in a program that was built without. */
#ifndef WORKER_SANITIZER_API_H
#define WORKER_SANITIZER_API_H

#include <stddef.h>

#define FROM_SANITIZER(symbol) __asm__("__" symbol) __attribute__((weak))

/* All of them have these. */
void set_death_callback(void (*callback)(void)) FROM_SANITIZER("sanitizer_set_death_callback");
void sanitizer_on_print(const char *text) FROM_SANITIZER("sanitizer_on_print");

void asan_start(void) FROM_SANITIZER("asan_init");
void asan_set_callback(void (*)(const char *)) FROM_SANITIZER("asan_set_error_report_callback");
const char *asan_report_name(void) FROM_SANITIZER("asan_get_report_description");
void *asan_report_address(void) FROM_SANITIZER("asan_get_report_address");
void *asan_report_pc(void) FROM_SANITIZER("asan_get_report_pc");

void ubsan_on_report(void) FROM_SANITIZER("ubsan_on_report");
void ubsan_read_report(const char **name, const char **message, const char **file, unsigned *line,
    unsigned *column, char **address) FROM_SANITIZER("ubsan_get_current_report_data");

void tsan_on_report(void *report) FROM_SANITIZER("tsan_on_report");
int tsan_read_report(void *report, const char **name, int *count, int *stacks, int *accesses,
    int *places, int *mutexes, int *threads, int *thread_ids, void **sleep_stack,
    size_t sleep_stack_size) FROM_SANITIZER("tsan_get_report_data");

int lsan_check(void) FROM_SANITIZER("lsan_do_recoverable_leak_check");
void lsan_ignore(const void *address) FROM_SANITIZER("lsan_ignore_object");
void lsan_ignore_new(void) FROM_SANITIZER("lsan_disable");
void lsan_heed_new(void) FROM_SANITIZER("lsan_enable");
int heap_add_hooks(void (*on_malloc)(const void *, size_t), void (*on_free)(const void *))
    FROM_SANITIZER("sanitizer_install_malloc_and_free_hooks");
int heap_has_block_at(const void *address) FROM_SANITIZER("sanitizer_get_ownership");
size_t heap_block_size(const void *block) FROM_SANITIZER("sanitizer_get_allocated_size");
size_t heap_size(void) FROM_SANITIZER("sanitizer_get_heap_size");

#endif
