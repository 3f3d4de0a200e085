// The real library, the mode and the lock.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "double.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void lock(void) { pthread_mutex_lock(&mutex); }
void unlock(void) { pthread_mutex_unlock(&mutex); }

Ptr real_function(const char *name) {
    Ptr library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    Ptr function = library ? dlsym(library, name) : NULL;
    if (!function) {
        fprintf(stderr, "double: no real %s: %s\n", name, dlerror());
        abort();
    }
    return function;
}

bool in_mode(const char *mode) {
    const char *chosen = getenv("BEVY_OPENCL_DOUBLE");
    return chosen && !strcmp(chosen, mode);
}

bool in_gl_mode(void) { return in_mode("gl") || in_mode("gl-event"); }
