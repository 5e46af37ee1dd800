/* Reading the kernel's variables. A failure leaves errno set. */
#ifndef LIB_OS_FREEBSD_SYSCTL_H
#define LIB_OS_FREEBSD_SYSCTL_H

#include "lib/os/freebsd/parse/xml.h"

/* Appends a value of any length. */
bool sysctl_bytes(const char *name, struct buffer *value, struct error *error);
/* "" if it cannot be read. */
struct phrase sysctl_text(const char *format, ...) PRINTF_LIKE(1, 2);
/* An int or a long; `unknown` if it cannot be read. */
int64_t sysctl_number(const char *name, int64_t unknown);
/* NULL on error. */
struct xml *sysctl_xml(const char *name, const char *root, struct error *error);
/* Of a device such as "mps0": its "%parent", "%desc" and so on. */
struct phrase sysctl_device_text(const char *device, const char *leaf);
/* One of the loader's variables, cut to the array's size; "" if it is not set. */
void loader_text(const char *name, char *text, size_t size);

#endif
