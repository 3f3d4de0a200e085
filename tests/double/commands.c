// Everything that goes to a queue.
#include "double.h"

bool _Atomic has_unfinished_kernel;

int begin_command(const char *call, Ptr queue, u32 wait_count, const Ptr *waits) {
    TRY(enter(call) ?: use(call, queue, QUEUE) ?: use_all(call, wait_count, waits, EVENT));
    return is_lost(queue) ? CL_OUT_OF_RESOURCES : 0;
}

int end_command(int code, Ptr queue, Ptr *event) {
    if (!code && event && track(*event, EVENT, queue)) find(*event)->failure = take_event_failure();
    return code;
}

static int touch_all(const char *call, u32 count, const Ptr *objects) {
    for (u32 index = 0; index < count; index++) TRY(touch(call, objects[index]));
    return 0;
}

static int touch_args(const char *call, Ptr kernel) {
    TRY(use(call, kernel, KERNEL));
    const Reference *args = find(kernel)->args;
    for (int index = 0; index < MAX_ARGS; index++) {
        if (!args[index].serial) continue;
        Object *object = find(args[index].handle);
        if (!object->alive || object->serial != args[index].serial)
            return breach(call, "argument %d was already released", index);
        if (object->kind == MEMORY) TRY(touch(call, object->handle));
    }
    return 0;
}

static int check_launch(const char *call, Ptr kernel, u32 dimensions, const size_t *group) {
    size_t items = 1;
    for (u32 axis = 0; group && axis < dimensions; axis++) items *= group[axis];
    if (in_mode("small-groups") && items > SMALL_GROUP) return CL_INVALID_WORK_GROUP_SIZE;
    has_unfinished_kernel = true;
    return touch_args(call, kernel);
}

// Apple's driver may skip a fill that makes no event.
static int check_fill(const char *call, Ptr *event) {
    return in_mode("apple") && !event ? breach(call, "the fill makes no event") : 0;
}

#define FILL (ONE ?: check_fill(__func__, event))
#define BEGIN begin_command(__func__, queue, wait_count, waits)
#define ONE touch(__func__, memory)
#define TWO (touch(__func__, source) ?: touch(__func__, target))
#define COMMAND(name, check, params, ...) \
    int name params { return BEGIN ?: (check) ?: end_command(REAL(name)(queue, ##__VA_ARGS__, PASS_WAITS), queue, event); }

typedef const size_t *Sizes;

COMMAND(clEnqueueReadBuffer, ONE, (Ptr queue, Ptr memory, u32 block, size_t at, size_t size, Ptr host, WAITS),
        memory, block, at, size, host)
COMMAND(clEnqueueWriteBuffer, ONE, (Ptr queue, Ptr memory, u32 block, size_t at, size_t size, Ptr host, WAITS),
        memory, block, at, size, host)
COMMAND(clEnqueueCopyBuffer, TWO, (Ptr queue, Ptr source, Ptr target, size_t from, size_t to, size_t size, WAITS),
        source, target, from, to, size)
COMMAND(clEnqueueCopyBufferRect, TWO,
        (Ptr queue, Ptr source, Ptr target, Sizes from, Sizes to, Sizes size, size_t from_row, size_t from_slice,
         size_t to_row, size_t to_slice, WAITS),
        source, target, from, to, size, from_row, from_slice, to_row, to_slice)
COMMAND(clEnqueueFillBuffer, FILL, (Ptr queue, Ptr memory, Ptr pattern, size_t width, size_t at, size_t size, WAITS),
        memory, pattern, width, at, size)
COMMAND(clEnqueueReadImage, ONE,
        (Ptr queue, Ptr memory, u32 block, Sizes at, Sizes size, size_t row, size_t slice, Ptr host, WAITS),
        memory, block, at, size, row, slice, host)
COMMAND(clEnqueueWriteImage, ONE,
        (Ptr queue, Ptr memory, u32 block, Sizes at, Sizes size, size_t row, size_t slice, Ptr host, WAITS),
        memory, block, at, size, row, slice, host)
COMMAND(clEnqueueCopyImage, TWO, (Ptr queue, Ptr source, Ptr target, Sizes from, Sizes to, Sizes size, WAITS),
        source, target, from, to, size)
COMMAND(clEnqueueCopyImageToBuffer, TWO, (Ptr queue, Ptr source, Ptr target, Sizes from, Sizes size, size_t to, WAITS),
        source, target, from, size, to)
COMMAND(clEnqueueCopyBufferToImage, TWO, (Ptr queue, Ptr source, Ptr target, size_t from, Sizes to, Sizes size, WAITS),
        source, target, from, to, size)
COMMAND(clEnqueueFillImage, FILL, (Ptr queue, Ptr memory, Ptr color, Sizes at, Sizes size, WAITS),
        memory, color, at, size)
COMMAND(clEnqueueUnmapMemObject, ONE, (Ptr queue, Ptr memory, Ptr address, WAITS), memory, realign(address))
COMMAND(clEnqueueMigrateMemObjects, touch_all(__func__, count, objects),
        (Ptr queue, u32 count, const Ptr *objects, u64 flags, WAITS), count, objects, flags)
COMMAND(clEnqueueNDRangeKernel, check_launch(__func__, kernel, dimensions, group),
        (Ptr queue, Ptr kernel, u32 dimensions, Sizes offset, Sizes items, Sizes group, WAITS),
        kernel, dimensions, offset, items, group)
COMMAND(clEnqueueMarkerWithWaitList, 0, (Ptr queue, WAITS))
COMMAND(clEnqueueBarrierWithWaitList, 0, (Ptr queue, WAITS))

Ptr clEnqueueMapBuffer(Ptr queue, Ptr memory, u32 block, u64 flags, size_t at, size_t size, WAITS, int *code) {
    TRY_NEW(BEGIN ?: ONE);
    bool is_copied = in_mode("unaligned");
    Ptr address = REAL(clEnqueueMapBuffer)(queue, memory, block || is_copied, flags, at, size, PASS_WAITS, code);
    end_command(!address, queue, event);
    return address && is_copied ? misalign(address, size) : address;
}

Ptr clEnqueueMapImage(Ptr queue, Ptr memory, u32 block, u64 flags, Sizes at, Sizes size, size_t *row, size_t *slice,
                      WAITS, int *code) {
    TRY_NEW(BEGIN ?: ONE);
    Ptr address = REAL(clEnqueueMapImage)(queue, memory, block, flags, at, size, row, slice, PASS_WAITS, code);
    end_command(!address, queue, event);
    return address;
}

// On a lost device these two still reach the driver, so that the real work ends.
int clFlush(Ptr queue) {
    return ENTER(queue, QUEUE) ?: REAL(clFlush)(queue) ?: is_lost(queue) ? CL_OUT_OF_RESOURCES : 0;
}

int clFinish(Ptr queue) {
    return ENTER(queue, QUEUE) ?: REAL(clFinish)(queue) ?: is_lost(queue) ? CL_OUT_OF_RESOURCES : 0;
}

#define HAND_OVER(name) \
    static int (*_Atomic real_##name)(Ptr, u32, const Ptr *, WAITS); \
    static int name(Ptr queue, u32 count, const Ptr *objects, WAITS) { \
        TRY(BEGIN ?: touch_all(__func__, count, objects)); \
        return end_command(real_##name(queue, count, objects, PASS_WAITS), queue, event); \
    }
HAND_OVER(clEnqueueAcquireExternalMemObjectsKHR)
HAND_OVER(clEnqueueReleaseExternalMemObjectsKHR)

Ptr stand_in_for(const char *name, Ptr real) {
#define STAND_IN(function) \
    if (real && !strcmp(name, #function)) { \
        real_##function = real; \
        return function; \
    }
    STAND_IN(clEnqueueAcquireExternalMemObjectsKHR)
    STAND_IN(clEnqueueReleaseExternalMemObjectsKHR)
    return real;
}
