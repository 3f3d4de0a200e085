// A test double for the OpenCL library. It forwards to the real one, and on the way counts calls,
// checks how objects are used, injects faults and imitates GL sharing. tests/common/double.rs drives it.
//
// It declares the little that it needs of OpenCL and GL, so that it builds where there are no headers.
#ifndef DOUBLE_H
#define DOUBLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void *Ptr;
typedef uint32_t u32;
typedef uint64_t u64;

enum {
    CL_DEVICE_NOT_FOUND = -1,
    CL_OUT_OF_RESOURCES = -5,
    CL_BUILD_PROGRAM_FAILURE = -11,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14,
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE = -19,
    CL_INVALID_VALUE = -30,
    CL_INVALID_CONTEXT = -34,
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR = -39,
    CL_INVALID_WORK_GROUP_SIZE = -54,
    CL_INVALID_OPERATION = -59,
    CL_INVALID_GL_OBJECT = -60,
    CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR = -1000,
    CL_PLATFORM_NOT_FOUND_KHR = -1001,
};

#define COUNT(array) (sizeof(array) / sizeof *(array))

// The last parameters of every clGet…Info, and of every clEnqueue….
#define INFO size_t room, Ptr value, size_t *needed
#define PASS_INFO room, value, needed
#define WAITS u32 wait_count, const Ptr *waits, Ptr *event
#define PASS_WAITS wait_count, waits, event

// library.c
Ptr function_of(const char *file, const char *name);
Ptr real_function(const char *name);
#define REAL(name) ({ \
    static Ptr _Atomic cached; \
    if (!cached) cached = real_function(#name); \
    (__typeof__(&name))(Ptr)cached; \
})
bool in_mode(const char *mode);
bool in_gl_mode(void);
bool is_global_symbol(const char *name);
// Guards all of the double's state. It is recursive, and is not held while the driver works.
void lock(void);
void unlock(void);

// objects.c
typedef enum { DEVICE, CONTEXT, QUEUE, MEMORY, SAMPLER, PROGRAM, KERNEL, EVENT } Kind;
typedef struct GlView GlView;
enum { MAX_ARGS = 64 };

// Drivers reuse addresses, so a handle that is kept goes with the serial number of its object.
typedef struct {
    Ptr handle;
    u64 serial;
} Reference;

typedef struct Object {
    Ptr handle;
    Kind kind;
    bool alive;
    u64 serial;
    u64 context;     // The serial number of its context.
    Ptr gl_context;  // Inherited from its context.
    GlView *gl;      // Memory: the GL object behind it.
    Ptr parent;      // Memory: the buffer that it is a view of.
    int sub_buffers; // Memory: how many of its sub-buffers are alive.
    int rank;        // Sub-buffer: that count of its parent, once it was made.
    Reference *args; // Kernel: the objects among its arguments.
    int failure;     // Event: the status to report in place of success.
    struct Object *next;
} Object;

// Counts a breach, prints it, and returns the code with which to refuse the call.
int breach(const char *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The record of a handle, alive or not; null if there never was one.
Object *find(Ptr handle);
// Records a new object, unless it is null, as of the same context as `owner`.
Ptr track(Ptr handle, Kind kind, Ptr owner);
int use(const char *call, Ptr handle, Kind kind);
int use_all(const char *call, u32 count, const Ptr *handles, Kind kind);
// As `use`, for memory that a command is about to touch.
int touch(const char *call, Ptr memory);

// faults.c
void count_call(const char *call);
// Counts a call, and returns the code that it has to fail with, or 0.
int enter(const char *call);
bool is_lost(Ptr handle);
bool was_device_lost(void);
int take_event_failure(void);

// devices.c
int answer_bytes(const void *bytes, size_t size, INFO);
#define ANSWER(type, ...) answer_bytes((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), PASS_INFO)

// vendors.c
bool imitates_gpus(void);
// Lists the imitated platforms, or their devices.
int imitated_platforms(u32 room, Ptr *platforms, u32 *count);
int imitated_devices(Ptr platform, u32 room, Ptr *devices, u32 *count);
// The real platform behind one that was listed.
Ptr real_platform(Ptr platform);
// Takes over the descriptor in `properties`, and makes a buffer that shares nothing with it.
Ptr imitated_import(Ptr context, const u64 *properties, u64 flags, size_t size, int *code);
// Each gives NOT_IMITATED for a question that the real driver has to answer.
enum { NOT_IMITATED = 1 };
int imitated_platform_info(Ptr platform, u32 name, INFO);
int imitated_device_info(Ptr device, u32 name, INFO);

// commands.c
// The largest group of any kernel, in the mode "small-groups".
enum { SMALL_GROUP = 64 };
// Whether a kernel has been launched since the last wait.
extern bool _Atomic has_unfinished_kernel;
int begin_command(const char *call, Ptr queue, u32 wait_count, const Ptr *waits);
int end_command(int code, Ptr queue, Ptr *event);
// The double's version of an extension's function, or `real` if it has none.
Ptr stand_in_for(const char *name, Ptr real);

// mappings.c
// In the mode "unaligned", the address of a mapping is that of a copy, one byte past a multiple of 16.
Ptr misalign(Ptr address, size_t size);
// Writes such a copy back, and gives the driver's own address. Any other address is given as it is.
Ptr realign(Ptr address);

// gl_sharing.c
int check_gl_context(const char *call, Ptr gl_context);
bool is_acquired(const GlView *view);
void drop_gl_view(const char *call, Object *memory);

// Returns from a function that gives a code if `check` gives one.
#define TRY(check) do { int code_ = (check); if (code_) return code_; } while (0)
// The same, in a function that gives an object and writes to `code`.
#define TRY_NEW(check) do { int code_ = (check); if (code_) { if (code) *code = code_; return NULL; } } while (0)
#define ENTER(handle, kind) (enter(__func__) ?: use(__func__, handle, kind))

// The functions that one file defines and another also forwards to.
typedef struct {
    u32 type;
    size_t width, height, depth, layers, row_pitch, slice_pitch;
    u32 mip_levels, samples;
    Ptr buffer;
} ImageDescription;

Ptr clCreateBuffer(Ptr, u64, size_t, Ptr, int *);
Ptr clCreateImage(Ptr, u64, const u32 *, const ImageDescription *, Ptr, int *);
int clEnqueueReadBuffer(Ptr, Ptr, u32, size_t, size_t, Ptr, WAITS);
int clEnqueueWriteBuffer(Ptr, Ptr, u32, size_t, size_t, Ptr, WAITS);
int clEnqueueReadImage(Ptr, Ptr, u32, const size_t *, const size_t *, size_t, size_t, Ptr, WAITS);
int clEnqueueWriteImage(Ptr, Ptr, u32, const size_t *, const size_t *, size_t, size_t, Ptr, WAITS);
int clEnqueueMarkerWithWaitList(Ptr, WAITS);

#endif
