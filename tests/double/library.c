// The real library, the mode and the lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>

#ifdef _WIN32
// The names in <windows.h> clash with the double's.
void *LoadLibraryA(const char *name);
void *GetProcAddress(void *library, const char *name);
#define LOADER "OpenCL.dll"
#define PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP PTHREAD_RECURSIVE_MUTEX_INITIALIZER
#define dlopen(name, flags) LoadLibraryA(name)
#define dlsym GetProcAddress
#else
#include <dlfcn.h>
#define LOADER "libOpenCL.so.1"
#endif

#include "double.h"

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

void lock(void) { pthread_mutex_lock(&mutex); }
void unlock(void) { pthread_mutex_unlock(&mutex); }

Ptr function_of(const char *file, const char *name) {
    Ptr library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    Ptr function = library ? dlsym(library, name) : NULL;
    if (!function) {
        fprintf(stderr, "double: %s is missing, or has no %s\n", file, name);
        abort();
    }
    return function;
}

Ptr real_function(const char *name) { return function_of(LOADER, name); }

bool in_mode(const char *mode) {
    const char *chosen = getenv("BEVY_OPENCL_DOUBLE");
    return chosen && !strcmp(chosen, mode);
}

bool in_gl_mode(void) { return in_mode("gl") || in_mode("gl-event") || in_mode("intel-gl"); }

bool is_global_symbol(const char *name) {
#ifdef _WIN32
    return true;
#else
    return dlsym(RTLD_DEFAULT, name);
#endif
}
