// Makes two devices of PoCL answer as other vendors' GPUs do, each on a platform of its own. Only what the choice
// of a device and a route depends on is imitated.
#include <stdio.h>
#include <sys/stat.h>

#include "double.h"

enum {
    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_VENDOR_ID = 0x1001,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_NAME = 0x102B,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_DEVICE_UUID_KHR = 0x106A,
    CL_DRIVER_UUID_KHR = 0x106B,
    CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR = 0x204F,
    CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR = 0x2067,
    CL_DEVICE_BOARD_NAME_AMD = 0x4038,
};
enum { CPU = 1 << 1, GPU = 1 << 2, GPUS = 2 };

typedef struct {
    const char *platform;
    const char *name;  // Null for the renderer's.
    const char *board; // The same.
    u64 type;
    u32 vendor, units, is_unified;
    const char *extensions;
    bool has_renderers_uuid, has_renderers_driver;
} Persona;

#define AMD "AMD Accelerated Parallel Processing"
#define OF_AMD "cl_amd_device_attribute_query cl_khr_gl_sharing"
#define OF_INTEL "cl_khr_device_uuid cl_khr_external_memory cl_khr_gl_sharing"
#define OPAQUE "cl_khr_device_uuid cl_khr_external_memory_opaque_fd"

// The one that should not be chosen always comes first, and has more compute units.
static const struct {
    const char *mode;
    Persona devices[GPUS];
} MACHINES[] = {
    {"amd-desktop",
     {{AMD, "gfx1036", "AMD Radeon Graphics", GPU, 0x1002, 64, true, OF_AMD},
      {AMD, "gfx1201", NULL, GPU, 0x1002, 32, false, OF_AMD}}},
    {"amd-laptop",
     {{AMD, "gfx1201", "AMD Radeon RX 9070", GPU, 0x1002, 64, false, OF_AMD},
      {AMD, "gfx1036", NULL, GPU, 0x1002, 2, true, OF_AMD}}},
    {"intel-arc",
     {{"Intel(R) OpenCL Graphics", "Arc 1", "", GPU, 0x8086, 64, false, OF_INTEL},
      {"Intel(R) OpenCL Graphics", "Arc 2", "", GPU, 0x8086, 32, false, OF_INTEL, true}}},
    {"apple-silicon",
     {{"Apple", "Apple's CPU", "", CPU, 0x1027F00, 64, true, ""}, {"Apple", NULL, "", GPU, 0x1027F00, 8, true, ""}}},
    {"other-driver",
     {{"Other", "Card 1", "", GPU, 0x1234, 64, false, OPAQUE}, {"Other", NULL, "", GPU, 0x1234, 32, false, OPAQUE, true}}},
    {"same-driver",
     {{"Same", "Card 1", "", GPU, 0x1234, 64, false, OPAQUE},
      {"Same", NULL, "", GPU, 0x1234, 32, false, OPAQUE, true, true}}},
    {"on12",
     {{"OpenCLOn12", NULL, "", GPU, 0x1414, 64, false, "cl_khr_device_uuid", true},
      {AMD, "gfx1201", NULL, GPU, 0x1002, 32, false, OF_AMD}}},
};

static char renderer_name[256];
static unsigned char renderer_uuid[16], renderer_driver[16];
// Their addresses are the imitated platforms.
static char platforms[GPUS];
static Ptr pocl, devices[GPUS];

int clGetPlatformIDs(u32, Ptr *, u32 *);
int clGetPlatformInfo(Ptr, u32, INFO);
int clGetDeviceIDs(Ptr, u64, u32, Ptr *, u32 *);

void double_set_renderer(const char *name, const unsigned char *uuid, const unsigned char *driver) {
    snprintf(renderer_name, sizeof renderer_name, "%s", name);
    memcpy(renderer_uuid, uuid, sizeof renderer_uuid);
    memcpy(renderer_driver, driver, sizeof renderer_driver);
}

// The descriptor of the last import, which the double owns and never closes, and the file that it named.
static int imported = -1;
static struct stat imported_file;

bool double_has_imported_descriptor(void) {
    struct stat file;
    return !fstat(imported, &file) && file.st_dev == imported_file.st_dev && file.st_ino == imported_file.st_ino;
}

Ptr imitated_import(Ptr context, const u64 *properties, u64 flags, size_t size, int *code) {
    imported = (int)properties[1];
    if (fstat(imported, &imported_file)) breach(__func__, "%d is no open descriptor", imported);
    return REAL(clCreateBuffer)(context, flags, size, NULL, code);
}

static const Persona *machine(void) {
    for (size_t index = 0; index < COUNT(MACHINES); index++)
        if (in_mode(MACHINES[index].mode)) return MACHINES[index].devices;
    return NULL;
}

bool imitates_gpus(void) { return machine(); }

static int answer_text(const char *text, INFO) {
    return answer_bytes(text ?: renderer_name, strlen(text ?: renderer_name) + 1, PASS_INFO);
}

int imitated_platforms(u32 room, Ptr *listed, u32 *count) {
    Ptr all[16];
    u32 found = 0;
    TRY(REAL(clGetPlatformIDs)(COUNT(all), all, &found));
    for (u32 index = 0; index < found && index < COUNT(all); index++) {
        char name[256] = "";
        REAL(clGetPlatformInfo)(all[index], CL_PLATFORM_NAME, sizeof name, name, NULL);
        if (!strcmp(name, "Portable Computing Language")) pocl = all[index];
    }
    if (!pocl || REAL(clGetDeviceIDs)(pocl, CPU, GPUS, devices, &found) || found < GPUS)
        return breach(__func__, "PoCL has to have two devices");
    for (u32 index = 0; listed && index < room && index < GPUS; index++) listed[index] = &platforms[index];
    if (count) *count = GPUS;
    return 0;
}

int imitated_devices(Ptr platform, u32 room, Ptr *listed, u32 *count) {
    if (listed && room) *listed = devices[(char *)platform - platforms];
    if (count) *count = 1;
    return 0;
}

Ptr real_platform(Ptr platform) { return imitates_gpus() ? pocl : platform; }

int imitated_platform_info(Ptr platform, u32 name, INFO) {
    if (!imitates_gpus() || name != CL_PLATFORM_NAME) return NOT_IMITATED;
    return answer_text(machine()[(char *)platform - platforms].platform, PASS_INFO);
}

int imitated_device_info(Ptr device, u32 name, INFO) {
    if (!imitates_gpus()) return NOT_IMITATED;
    static const unsigned char OTHER_UUID[16] = {0xFF};
    const int index = device == devices[1];
    const Persona *it = &machine()[index];
    switch (name) {
    case CL_DEVICE_PLATFORM: return ANSWER(Ptr, &platforms[index]);
    case CL_DEVICE_NAME: return answer_text(it->name, PASS_INFO);
    case CL_DEVICE_BOARD_NAME_AMD: return answer_text(it->board, PASS_INFO);
    case CL_DEVICE_EXTENSIONS: return answer_text(it->extensions, PASS_INFO);
    case CL_DEVICE_TYPE: return ANSWER(u64, it->type);
    case CL_DEVICE_VENDOR_ID: return ANSWER(u32, it->vendor);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return ANSWER(u32, it->units);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return ANSWER(u32, it->is_unified);
    case CL_DEVICE_UUID_KHR: return answer_bytes(it->has_renderers_uuid ? renderer_uuid : OTHER_UUID, 16, PASS_INFO);
    case CL_DRIVER_UUID_KHR: return answer_bytes(it->has_renderers_driver ? renderer_driver : OTHER_UUID, 16, PASS_INFO);
    case CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR: return ANSWER(u32, CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR);
    default: return NOT_IMITATED;
    }
}
