#include "proto/order.h"

#include <sys/socket.h>

void
report_send(int control, const struct report *report, size_t tail_size)
{
	if (message_send(control, report, sizeof(*report) + tail_size, NULL, 0) == -1)
		shutdown(control, SHUT_RDWR);
}
