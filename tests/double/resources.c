// Making and querying queues, memory, samplers, programs and kernels.
#include <stdio.h>
#include <unistd.h>

#include "double.h"

// A function that makes an object of `kind` from `owner`, its first parameter.
#define CREATE(name, kind, owner_kind, params, ...) \
    Ptr name params { \
        TRY_NEW(ENTER(owner, owner_kind)); \
        return track(REAL(name)(owner, ##__VA_ARGS__, code), kind, owner); \
    }

// A function that gives a code, and whose first parameter, `object`, is of `kind`.
#define FORWARD(name, kind, params, ...) \
    int name params { return ENTER(object, kind) ?: REAL(name)(object, __VA_ARGS__); }

CREATE(clCreateCommandQueue, QUEUE, CONTEXT, (Ptr owner, Ptr device, u64 flags, int *code), device, flags)
CREATE(clCreateBuffer, MEMORY, CONTEXT, (Ptr owner, u64 flags, size_t size, Ptr host, int *code), flags, size, host)
CREATE(clCreateSampler, SAMPLER, CONTEXT, (Ptr owner, u32 normalized, u32 addressing, u32 filter, int *code),
       normalized, addressing, filter)
CREATE(clCreateProgramWithSource, PROGRAM, CONTEXT, (Ptr owner, u32 count, Ptr sources, Ptr lengths, int *code),
       count, sources, lengths)
CREATE(clCreateProgramWithBinary, PROGRAM, CONTEXT,
       (Ptr owner, u32 count, Ptr devices, Ptr lengths, Ptr binaries, int *statuses, int *code),
       count, devices, lengths, binaries, statuses)
CREATE(clCreateKernel, KERNEL, PROGRAM, (Ptr owner, const char *name, int *code), name)

FORWARD(clGetMemObjectInfo, MEMORY, (Ptr object, u32 name, INFO), name, PASS_INFO)
FORWARD(clGetImageInfo, MEMORY, (Ptr object, u32 name, INFO), name, PASS_INFO)
FORWARD(clSetMemObjectDestructorCallback, MEMORY, (Ptr object, Ptr notify, Ptr data), notify, data)
FORWARD(clGetProgramInfo, PROGRAM, (Ptr object, u32 name, INFO), name, PASS_INFO)
FORWARD(clGetProgramBuildInfo, PROGRAM, (Ptr object, Ptr device, u32 name, INFO), device, name, PASS_INFO)
FORWARD(clGetKernelInfo, KERNEL, (Ptr object, u32 name, INFO), name, PASS_INFO)

Ptr clCreateBufferWithProperties(Ptr context, const u64 *properties, u64 flags, size_t size, Ptr host, int *code) {
    TRY_NEW(ENTER(context, CONTEXT));
    Ptr buffer = imitates_gpus() ? imitated_import(context, properties, flags, size, code)
                                 : REAL(clCreateBufferWithProperties)(context, properties, flags, size, host, code);
    return track(buffer, MEMORY, context);
}

int clGetKernelWorkGroupInfo(Ptr kernel, Ptr device, u32 name, INFO) {
    enum { CL_KERNEL_WORK_GROUP_SIZE = 0x11B0 };
    TRY(ENTER(kernel, KERNEL));
    if (name == CL_KERNEL_WORK_GROUP_SIZE && in_mode("small-groups")) return ANSWER(size_t, SMALL_GROUP);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, name, PASS_INFO);
}

static char last_options[1024];
const char *double_last_build_options(void) { return last_options; }

// If BEVY_OPENCL_DOUBLE_SOURCES names a folder, each source that builds is saved there, for other compilers.
// Its first line is a comment that holds its options.
static void save_source(Ptr program, const char *options) {
    enum { CL_PROGRAM_SOURCE = 0x1164 };
    static u32 _Atomic saved;
    const char *folder = getenv("BEVY_OPENCL_DOUBLE_SOURCES");
    size_t size = 0;
    if (!folder || REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, 0, NULL, &size) || size < 2) return;
    char path[4096], *source = malloc(size);
    snprintf(path, sizeof path, "%s/%d-%u.cl", folder, (int)getpid(), saved++);
    FILE *file = fopen(path, "w");
    if (!file || REAL(clGetProgramInfo)(program, CL_PROGRAM_SOURCE, size, source, NULL)) abort();
    fprintf(file, "// %s\n%s", options, source);
    fclose(file);
    free(source);
}

int clBuildProgram(Ptr program, u32 count, Ptr devices, const char *options, Ptr notify, Ptr data) {
    TRY(ENTER(program, PROGRAM));
    if (in_mode("clvk-without-clspv")) return CL_BUILD_PROGRAM_FAILURE;
    lock();
    strncpy(last_options, options ?: "", sizeof last_options - 1);
    unlock();
    TRY(REAL(clBuildProgram)(program, count, devices, options, notify, data));
    save_source(program, options ?: "");
    return 0;
}

int clGetSupportedImageFormats(Ptr context, u64 flags, u32 type, u32 room, u32 (*formats)[2], u32 *count) {
    TRY(ENTER(context, CONTEXT));
    u32 unknown = in_mode("exotic");
    if (unknown && formats) {
        formats[0][0] = formats[0][1] = 0x7FFF;
        formats++, room--;
    }
    TRY(REAL(clGetSupportedImageFormats)(context, flags, type, room, formats, count));
    if (count) *count += unknown;
    return 0;
}

int clGetKernelArgInfo(Ptr kernel, u32 index, u32 name, INFO) {
    TRY(ENTER(kernel, KERNEL));
    enum { TYPE_NAME = 0x1198, TYPE_QUALIFIER = 0x1199, TYPE_PIPE = 1 << 3 };
    if (in_mode("apple")) return answer_bytes("", 0, PASS_INFO);
    if (in_mode("device-queue") && name == TYPE_NAME && index == 1) return answer_bytes("queue_t", 8, PASS_INFO);
    if (in_mode("pipe") && name == TYPE_QUALIFIER && index == 0) return ANSWER(u64, TYPE_PIPE);
    return in_mode("plain") ? CL_KERNEL_ARG_INFO_NOT_AVAILABLE : REAL(clGetKernelArgInfo)(kernel, index, name, PASS_INFO);
}

static Ptr track_view(Ptr memory, Ptr owner, Ptr parent) {
    if (track(memory, MEMORY, owner)) find(memory)->parent = parent;
    return memory;
}

Ptr clCreateSubBuffer(Ptr buffer, u64 flags, u32 type, Ptr region, int *code) {
    TRY_NEW(ENTER(buffer, MEMORY));
    Ptr part = track_view(REAL(clCreateSubBuffer)(buffer, flags, type, region, code), buffer, buffer);
    lock();
    if (part) find(part)->rank = ++find(buffer)->sub_buffers;
    unlock();
    return part;
}

Ptr clCreateImage(Ptr context, u64 flags, const u32 *format, const ImageDescription *shape, Ptr host, int *code) {
    TRY_NEW(ENTER(context, CONTEXT) ?: shape->buffer ? use(__func__, shape->buffer, MEMORY) : 0);
    return track_view(REAL(clCreateImage)(context, flags, format, shape, host, code), context, shape->buffer);
}

static bool is_null_buffer(Ptr kernel, u32 index, size_t size, const void *value) {
    enum { ADDRESS_QUALIFIER = 0x1196, GLOBAL = 0x119B, CONSTANT = 0x119D };
    u32 space = 0;
    REAL(clGetKernelArgInfo)(kernel, index, ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    return (space == GLOBAL || space == CONSTANT) && size == sizeof(Ptr) && (!value || !*(const Ptr *)value);
}

// A kernel does not retain its arguments, so they are noted here and checked at each launch.
int clSetKernelArg(Ptr kernel, u32 index, size_t size, const void *value) {
    TRY(ENTER(kernel, KERNEL));
    if (in_mode("no-null-buffers") && is_null_buffer(kernel, index, size, value))
        return breach(__func__, "argument %u is a null buffer, which clvk refuses", index);
    Reference given = {0};
    if (value && size == sizeof(Ptr)) memcpy(&given.handle, value, size);
    Object *object = find(given.handle);
    if (object && (object->kind == MEMORY || object->kind == SAMPLER)) {
        TRY(use(__func__, given.handle, object->kind));
        given.serial = object->serial;
    }
    TRY(REAL(clSetKernelArg)(kernel, index, size, value));
    if (index < MAX_ARGS) find(kernel)->args[index] = given;
    return 0;
}
