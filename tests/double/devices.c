// Platforms, devices and contexts, and what each mode changes in them.
#include "double.h"

enum {
    CL_PLATFORM_NAME = 0x0902,
    CL_PLATFORM_VENDOR = 0x0903,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_DEVICE_MEM_BASE_ADDR_ALIGN = 0x1019,
    CL_DEVICE_VENDOR = 0x102C,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_IMAGE_SUPPORT = 0x1016,
    CL_DEVICE_QUEUE_PROPERTIES = 0x102A,
    CL_DEVICE_VERSION = 0x102F,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PARTITION_PROPERTIES = 0x1044,
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN = 0x1045,
    CL_DEVICE_PARTITION_TYPE = 0x1046,
    CL_DEVICE_PARTITION_EQUALLY = 0x1086,
    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN = 0x1088,
    CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE = 1 << 3,
    CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE = 1 << 5,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_CONTEXT_PLATFORM = 0x1084,
    CL_GL_CONTEXT_KHR = 0x2008,
    CL_EGL_DISPLAY_KHR = 0x2009,
};

int answer_bytes(const void *bytes, size_t size, INFO) {
    if (value && room < size) return CL_INVALID_VALUE;
    if (value) memcpy(value, bytes, size);
    if (needed) *needed = size;
    return 0;
}

static int answer(const char *text, INFO) { return answer_bytes(text, strlen(text) + 1, PASS_INFO); }

int clGetPlatformIDs(u32 room, Ptr *platforms, u32 *count) {
    TRY(enter(__func__));
    if (imitates_gpus()) return imitated_platforms(room, platforms, count);
    return in_mode("no-platform") ? CL_PLATFORM_NOT_FOUND_KHR : REAL(clGetPlatformIDs)(room, platforms, count);
}

int clGetPlatformInfo(Ptr platform, u32 name, INFO) {
    TRY(enter(__func__));
    if (name == CL_PLATFORM_VENDOR && in_mode("nvidia")) return answer("NVIDIA Corporation", PASS_INFO);
    if (name == CL_PLATFORM_NAME && in_mode("apple")) return answer("Apple", PASS_INFO);
    if (name == CL_PLATFORM_NAME && in_mode("clvk-without-clspv")) return answer("clvk", PASS_INFO);
    if (name == CL_PLATFORM_NAME && in_mode("idle-rusticl")) return answer("rusticl", PASS_INFO);
    int code = imitated_platform_info(platform, name, PASS_INFO);
    return code != NOT_IMITATED ? code : REAL(clGetPlatformInfo)(real_platform(platform), name, PASS_INFO);
}

Ptr clGetExtensionFunctionAddressForPlatform(Ptr platform, const char *name) {
    if (enter(__func__)) return NULL;
    return stand_in_for(name, REAL(clGetExtensionFunctionAddressForPlatform)(real_platform(platform), name));
}

int clGetDeviceIDs(Ptr platform, u64 type, u32 room, Ptr *devices, u32 *count) {
    TRY(enter(__func__));
    if (imitates_gpus()) return imitated_devices(platform, room, devices, count);
    bool none = in_mode("no-device") || in_mode("idle-rusticl") || (in_mode("remote") && was_device_lost());
    return none ? CL_DEVICE_NOT_FOUND : REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

int clGetDeviceInfo(Ptr device, u32 name, INFO) {
    TRY(ENTER(device, DEVICE));
    int code = imitated_device_info(device, name, PASS_INFO);
    if (code != NOT_IMITATED) return code;
    if (name == CL_DEVICE_VERSION && in_mode("old-device")) return answer("OpenCL 1.1", PASS_INFO);
    if (name == CL_DEVICE_TYPE && in_mode("intel-gpu")) return ANSWER(u64, CL_DEVICE_TYPE_GPU);
    if (name == CL_DEVICE_VENDOR_ID && (in_mode("intel-gpu") || in_mode("intel-gl"))) return ANSWER(u32, 0x8086);
    if (name == CL_DEVICE_VENDOR && in_mode("apple")) return answer("Apple", PASS_INFO);
    if (name == CL_DEVICE_MEM_BASE_ADDR_ALIGN && in_mode("apple")) return ANSWER(u32, 4096 * 8);
    if (in_mode("plain")) {
        if (name == CL_DEVICE_IMAGE_SUPPORT) return ANSWER(u32, false);
        if (name == CL_DEVICE_QUEUE_PROPERTIES) return ANSWER(u64, CL_QUEUE_PROFILING_ENABLE);
        if (name == CL_DEVICE_PARTITION_PROPERTIES) return ANSWER(intptr_t, 0);
    }
    if (in_mode("exotic")) {
        const intptr_t way = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain = CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE;
        if (name == CL_DEVICE_PARTITION_PROPERTIES) return ANSWER(intptr_t, way);
        if (name == CL_DEVICE_PARTITION_TYPE) return ANSWER(intptr_t, way, domain, 0);
        if (name == CL_DEVICE_PARTITION_AFFINITY_DOMAIN)
            return ANSWER(u64, domain | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE);
    }
    if (name == CL_DEVICE_EXTENSIONS && in_mode("no-extensions")) return answer("", PASS_INFO);
    if (name == CL_DEVICE_EXTENSIONS && in_gl_mode()) {
        char list[16384];
        strcpy(list, in_mode("gl-event") ? "cl_khr_gl_sharing cl_khr_gl_event " : "cl_khr_gl_sharing ");
        size_t used = strlen(list);
        return REAL(clGetDeviceInfo)(device, name, sizeof list - used, list + used, NULL) ?: answer(list, PASS_INFO);
    }
    return REAL(clGetDeviceInfo)(device, name, PASS_INFO);
}

int clCreateSubDevices(Ptr device, const intptr_t *properties, u32 room, Ptr *devices, u32 *count) {
    // Each compute unit stands for one L2 cache.
    static const intptr_t EACH_UNIT[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    if (in_mode("exotic") && properties[0] == CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN && properties[1] && !properties[2])
        properties = EACH_UNIT;
    u32 made = 0;
    TRY(ENTER(device, DEVICE) ?: REAL(clCreateSubDevices)(device, properties, room, devices, &made));
    for (u32 index = 0; devices && index < made; index++) track(devices[index], DEVICE, NULL);
    if (count) *count = made;
    return 0;
}

Ptr clCreateContext(const intptr_t *properties, u32 count, const Ptr *devices, Ptr notify, Ptr data, int *code) {
    TRY_NEW(enter(__func__) ?: use_all(__func__, count, devices, DEVICE));
    intptr_t kept[32] = {0}, *end = kept;
    Ptr gl_context = NULL, display = NULL;
    for (const intptr_t *pair = properties; pair && *pair && end < kept + COUNT(kept) - 2; pair += 2) {
        // No real driver is behind an imitated GPU's GL sharing.
        if (imitates_gpus() && pair[0] == CL_GL_CONTEXT_KHR) TRY_NEW(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
        if (pair[0] == CL_CONTEXT_PLATFORM) *end++ = pair[0], *end++ = (intptr_t)real_platform((Ptr)pair[1]);
        else if (in_gl_mode() && pair[0] == CL_GL_CONTEXT_KHR) gl_context = (Ptr)pair[1];
        else if (in_gl_mode() && pair[0] == CL_EGL_DISPLAY_KHR) display = (Ptr)pair[1];
        else *end++ = pair[0], *end++ = pair[1];
    }
    if (gl_context && !(is_global_symbol("eglGetProcAddress") && is_global_symbol("glGetString")))
        TRY_NEW(breach(__func__, "GL's functions are not global symbols, so Intel's driver would call null"));
    if (gl_context) TRY_NEW(display ? check_gl_context(__func__, gl_context) : CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    Ptr context = track(REAL(clCreateContext)(*kept ? kept : NULL, count, devices, notify, data, code), CONTEXT, NULL);
    if (context) find(context)->gl_context = gl_context;
    return context;
}
