// cl_khr_gl_sharing. A view is ordinary memory that is copied from GL at acquire, and back at release.
#include "gl.h"

enum { CL_MEM_OBJECT_IMAGE2D = 0x10F1, CL_MEM_OBJECT_IMAGE3D = 0x10F2, CL_MEM_OBJECT_IMAGE2D_ARRAY = 0x10F3 };
enum { CL_R = 0x10B0, CL_RG = 0x10B2, CL_RGBA = 0x10B5 };
enum { CL_UNORM_INT8 = 0x10D2, CL_UNORM_INT16, CL_SIGNED_INT32 = 0x10D9, CL_UNSIGNED_INT8, CL_UNSIGNED_INT16 };
enum { CL_UNSIGNED_INT32 = 0x10DC, CL_HALF_FLOAT, CL_FLOAT };

static const struct {
    u32 gl, cl[2];
    size_t pixel_bytes;
} FORMATS[] = {
    {0x8058, {CL_RGBA, CL_UNORM_INT8}, 4},      {0x8C43, {CL_RGBA, CL_UNORM_INT8}, 4}, // RGBA8, SRGB8_ALPHA8
    {0x805B, {CL_RGBA, CL_UNORM_INT16}, 8},     {0x8D7C, {CL_RGBA, CL_UNSIGNED_INT8}, 4},
    {0x8D76, {CL_RGBA, CL_UNSIGNED_INT16}, 8},  {0x8D70, {CL_RGBA, CL_UNSIGNED_INT32}, 16},
    {0x8D82, {CL_RGBA, CL_SIGNED_INT32}, 16},   {0x881A, {CL_RGBA, CL_HALF_FLOAT}, 8},
    {0x8814, {CL_RGBA, CL_FLOAT}, 16},          {0x8229, {CL_R, CL_UNORM_INT8}, 1},
    {0x822D, {CL_R, CL_HALF_FLOAT}, 2},         {0x822E, {CL_R, CL_FLOAT}, 4},
    {0x8236, {CL_R, CL_UNSIGNED_INT32}, 4},     {0x822B, {CL_RG, CL_UNORM_INT8}, 2},
    {0x8230, {CL_RG, CL_FLOAT}, 8},
};

struct GlView {
    GlShape shape;
    size_t pixel_bytes;
    bool _Atomic acquired;
};

bool is_acquired(const GlView *view) { return view->acquired; }

int check_gl_context(const char *call, Ptr gl_context) {
    if (!gl_context) return breach(call, "the context was not made from a GL context");
    Ptr current = current_gl_context();
    if (current == gl_context) return 0;
    return breach(call, current ? "another GL context is current" : "no GL context is current");
}

static int check_storage(const char *call, const GlShape *then) {
    GlShape now = *then;
    if (!describe_gl_object(&now)) return breach(call, "GL object %u was deleted before its view", then->name);
    if (now.format == then->format && !memcmp(now.size, then->size, sizeof now.size)) return 0;
    return breach(call, "GL object %u was given new storage under its view", then->name);
}

void drop_gl_view(const char *call, Object *memory) {
    GlView *view = memory->gl;
    // A lost device cannot be made to give anything back.
    if (view->acquired && !is_lost(memory->handle)) breach(call, "GL object %u is still acquired", view->shape.name);
    if (current_gl_context() == memory->gl_context) check_storage(call, &view->shape);
    free(view);
    memory->gl = NULL;
}

static Ptr share(const char *call, Ptr context, u64 flags, GlShape shape, int *code) {
    TRY_NEW(check_gl_context(call, find(context)->gl_context));
    if (!describe_gl_object(&shape)) {
        breach(call, "GL object %u is missing, of another sort or without storage", shape.name);
        TRY_NEW(CL_INVALID_GL_OBJECT);
    }
    size_t pixel_bytes = 1;
    Ptr memory;
    if (shape.target == GL_ARRAY_BUFFER) {
        memory = REAL(clCreateBuffer)(context, flags, shape.size[0], NULL, code);
    } else {
        size_t row = 0;
        while (row < COUNT(FORMATS) && FORMATS[row].gl != shape.format) row++;
        TRY_NEW(row < COUNT(FORMATS) ? 0 : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
        ImageDescription image = {.type = CL_MEM_OBJECT_IMAGE2D, .width = shape.size[0], .height = shape.size[1]};
        if (shape.target == GL_TEXTURE_3D) image.type = CL_MEM_OBJECT_IMAGE3D, image.depth = shape.size[2];
        if (shape.target == GL_TEXTURE_2D_ARRAY) image.type = CL_MEM_OBJECT_IMAGE2D_ARRAY, image.layers = shape.size[2];
        pixel_bytes = FORMATS[row].pixel_bytes;
        memory = REAL(clCreateImage)(context, flags, FORMATS[row].cl, &image, NULL, code);
    }
    if (!track(memory, MEMORY, context)) return NULL;
    GlView *view = malloc(sizeof *view);
    *view = (GlView){shape, pixel_bytes, false};
    find(memory)->gl = view;
    return memory;
}

Ptr clCreateFromGLBuffer(Ptr context, u64 flags, u32 name, int *code) {
    TRY_NEW(ENTER(context, CONTEXT));
    if (!in_gl_mode()) return track(REAL(clCreateFromGLBuffer)(context, flags, name, code), MEMORY, context);
    return share(__func__, context, flags, (GlShape){.target = GL_ARRAY_BUFFER, .name = name}, code);
}

Ptr clCreateFromGLTexture(Ptr context, u64 flags, u32 target, int level, u32 name, int *code) {
    TRY_NEW(ENTER(context, CONTEXT));
    if (!in_gl_mode())
        return track(REAL(clCreateFromGLTexture)(context, flags, target, level, name, code), MEMORY, context);
    return share(__func__, context, flags, (GlShape){.target = target, .name = name, .level = level}, code);
}

Ptr clCreateFromGLRenderbuffer(Ptr context, u64 flags, u32 name, int *code) {
    TRY_NEW(ENTER(context, CONTEXT));
    if (!in_gl_mode()) return track(REAL(clCreateFromGLRenderbuffer)(context, flags, name, code), MEMORY, context);
    return share(__func__, context, flags, (GlShape){.target = GL_RENDERBUFFER, .name = name}, code);
}

static int copy(Ptr queue, Ptr memory, bool to_gl, u32 wait_count, const Ptr *waits) {
    const GlView *view = find(memory)->gl;
    const size_t origin[3] = {0}, *size = view->shape.size, bytes = size[0] * size[1] * size[2] * view->pixel_bytes;
    char *host = calloc(1, bytes);
    if (!to_gl) copy_gl_object(&view->shape, view->pixel_bytes, host, false);
    int code = view->shape.target == GL_ARRAY_BUFFER
                   ? (to_gl ? REAL(clEnqueueReadBuffer) : REAL(clEnqueueWriteBuffer))(
                         queue, memory, true, 0, bytes, host, wait_count, waits, NULL)
                   : (to_gl ? REAL(clEnqueueReadImage) : REAL(clEnqueueWriteImage))(
                         queue, memory, true, origin, size, 0, 0, host, wait_count, waits, NULL);
    if (to_gl && !code) copy_gl_object(&view->shape, view->pixel_bytes, host, true);
    free(host);
    return code;
}

static int hand_over(const char *call, bool to_gl, Ptr queue, u32 count, const Ptr *objects, WAITS) {
    TRY(check_gl_context(call, find(queue)->gl_context) ?: use_all(call, count, objects, MEMORY));
    if (!to_gl && in_mode("intel-gl") && has_unfinished_kernel)
        return breach(call, "the release would wait for earlier kernels while the GL context is held");
    for (u32 index = 0; index < count; index++) {
        GlView *view = find(objects[index])->gl;
        if (!view) return breach(call, "%p is no GL object", objects[index]);
        if (view->acquired != to_gl)
            return breach(call, "GL object %u is %s acquired", view->shape.name, to_gl ? "not" : "already");
        TRY(check_storage(call, &view->shape) ?: copy(queue, objects[index], to_gl, wait_count, waits));
        view->acquired = !to_gl;
    }
    return REAL(clEnqueueMarkerWithWaitList)(queue, PASS_WAITS);
}

#define HAND_OVER(name, to_gl) \
    int name(Ptr queue, u32 count, const Ptr *objects, WAITS) { \
        TRY(begin_command(__func__, queue, wait_count, waits)); \
        int code = in_gl_mode() ? hand_over(__func__, to_gl, queue, count, objects, PASS_WAITS) \
                                : REAL(name)(queue, count, objects, PASS_WAITS); \
        return end_command(code, queue, event); \
    }

HAND_OVER(clEnqueueAcquireGLObjects, false)
HAND_OVER(clEnqueueReleaseGLObjects, true)
