/* libmicrohttpd brings GnuTLS, a tenth of a job's memory. So only a job that serves HTTP loads it. */
#ifndef LOCKSTEP_MONITOR_HTTP_LIBRARY_H
#define LOCKSTEP_MONITOR_HTTP_LIBRARY_H

#include <microhttpd.h>

#include "base/error.h"

struct http_library {
    __typeof__(MHD_start_daemon) *start_daemon;
    __typeof__(MHD_stop_daemon) *stop_daemon;
    __typeof__(MHD_run_wait) *run_wait;
    __typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
    __typeof__(MHD_add_response_header) *add_response_header;
    __typeof__(MHD_queue_response) *queue_response;
    __typeof__(MHD_destroy_response) *destroy_response;
};

/* It stays loaded. Fails with ERROR_SETUP. */
bool http_library_load(struct http_library *library, struct error *err);

#endif
