#include "monitor/http_library.h"

#include <dlfcn.h>

#define FIND(name) ((*(void **)&library->name = dlsym(handle, "MHD_" #name)) != NULL)

bool http_library_load(struct http_library *library, struct error *err) {
    void *handle = dlopen(LOCKSTEP_HTTP_LIBRARY, RTLD_NOW);
    return (handle != NULL && FIND(start_daemon) && FIND(stop_daemon) && FIND(run_wait) &&
            FIND(create_response_from_buffer) && FIND(add_response_header) && FIND(queue_response) &&
            FIND(destroy_response)) ||
           error_set(err, ERROR_SETUP, "http: the server's library cannot be loaded: %s. Install lockstep again",
                     dlerror());
}
