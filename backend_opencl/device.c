/* The OpenCL devices, and what each can do. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend_opencl/backend.h"
#include "common/numbers.h"

#define MOST_PLATFORMS 16
#define MOST_DEVICES 64
#define SMALLEST_GROUP 64
#define COMPUTE_CAPABILITY_NV 0x4000      /* its major number */
#define ROOM_TO_START ((size_t)512 << 20) /* for the drivers' libraries */
#define ROOM_EACH_CORE ((size_t)32 << 20) /* for their threads */
#define PROBE_TURNS 70000 /* Mesa's llvmpipe silently ends a thread's loops after 65,535 */

static cl_device_id ids[MOST_DEVICES];
static int device_count;
static cl_context own_contexts[MOST_DEVICES];

static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static Device *devices;

static bool had_no_room;

const char *why_no_opencl_devices(void) {
    return had_no_room ? "the host had too little memory left" : "";
}

int count_opencl_devices(void) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    had_no_room =
        !host_has_room(ROOM_TO_START + ROOM_EACH_CORE * (size_t)sysconf(_SC_NPROCESSORS_ONLN));
    if (had_no_room || !load_opencl() ||
        cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    for (int p = 0; p < smaller(platform_count, MOST_PLATFORMS); p++) {
        cl_uint found = 0, room = (cl_uint)(MOST_DEVICES - device_count);
        if (cl.GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, ids + device_count, &found) ==
            CL_SUCCESS)
            device_count += (int)smaller(found, room);
    }
    return device_count;
}

/* A property of up to 8 bytes, or 0 if the device does not report it. */
static cl_ulong number_about(cl_device_id id, cl_device_info property) {
    union {
        cl_ulong wide;
        cl_uint narrow;
    } value = {0};
    size_t size = 0;
    if (cl.GetDeviceInfo(id, property, 0, NULL, &size) != CL_SUCCESS || size > sizeof value ||
        cl.GetDeviceInfo(id, property, size, &value, NULL) != CL_SUCCESS)
        return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

bool is_opencl_gpu(int number) {
    return number_about(ids[number], CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

int opencl_number_of(cl_device_id id) {
    for (; id; id = (cl_device_id)(uintptr_t)number_about(id, CL_DEVICE_PARENT_DEVICE)) {
        for (int number = 0; number < device_count; number++) {
            if (ids[number] == id)
                return number;
        }
    }
    return 0;
}

static samesum_status note_lacks(Device *device) {
    size_t size = 0;
    TRY_CL(GetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &size));
    char *extensions = calloc(size + 1, 1);
    REQUIRE(extensions, SAMESUM_NO_MEMORY, "the host is out of memory");
    (void)cl.GetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, size, extensions, NULL);
    if (!strstr(extensions, "cl_khr_fp64"))
        device->lacks |= SAMESUM_LACKS_F64;
    if (!strstr(extensions, "cl_khr_int64_base_atomics"))
        device->lacks |= SAMESUM_LACKS_ATOMICS_64;
    /* PoCL reports NVIDIA's attributes for its CUDA devices too, but has another compiler. */
    device->takes_ptx = strstr(extensions, "cl_nv_device_attribute_query") &&
                        strstr(extensions, "cl_nv_pragma_unroll") &&
                        number_about(device->id, COMPUTE_CAPABILITY_NV) >= 6;
    free(extensions);
    if (!(number_about(device->id, CL_DEVICE_SINGLE_FP_CONFIG) &
          CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
        device->lacks |= SAMESUM_LACKS_EXACT_DIVISION;
    return SAMESUM_OK;
}

typedef struct {
    cl_program program;
    cl_kernel kernel;
    cl_command_queue queue;
    cl_mem words;
} Probe;

/* Mesa 22.3 gives the width of a subgroup as every kernel's limit, and runs larger groups. */
static bool passes_its_limit(const Device *device, const Probe *probe) {
    const size_t group = SMALLEST_GROUP;
    size_t limit = group;
    (void)cl.GetKernelWorkGroupInfo(probe->kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                    sizeof limit, &limit, NULL);
    return device->hardware.has_gpu_shape && limit < group &&
           cl.EnqueueNDRangeKernel(probe->queue, probe->kernel, 1, NULL, &group, &group, 0, NULL,
                                   NULL) == CL_SUCCESS &&
           cl.Finish(probe->queue) == CL_SUCCESS;
}

static samesum_status run_probe(const Device *device, Probe *probe, cl_uint words[2]) {
    const cl_uint tiny = 4, turns = PROBE_TURNS; /* the bits of a subnormal */
    const size_t one = 1;
    cl_int error;
    TRY(build_program(device, probe_source, "", &probe->program));
    probe->kernel = cl.CreateKernel(probe->program, "probe", &error);
    TRY(opencl_status(error, "CreateKernel"));
    probe->queue = cl.CreateCommandQueue(device->context, device->id, 0, &error);
    TRY(opencl_status(error, "CreateCommandQueue"));
    probe->words =
        cl.CreateBuffer(device->context, CL_MEM_READ_WRITE, 2 * sizeof *words, NULL, &error);
    TRY(opencl_status(error, "CreateBuffer"));
    TRY_CL(SetKernelArg(probe->kernel, 0, sizeof(cl_mem), &probe->words));
    TRY_CL(SetKernelArg(probe->kernel, 1, sizeof tiny, &tiny));
    TRY_CL(SetKernelArg(probe->kernel, 2, sizeof turns, &turns));
    TRY_CL(EnqueueNDRangeKernel(probe->queue, probe->kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    TRY_CL(EnqueueReadBuffer(probe->queue, probe->words, CL_TRUE, 0, 2 * sizeof *words, words, 0,
                             NULL, NULL));
    return SAMESUM_OK;
}

static samesum_status probe_device(Device *device) {
    Probe probe = {0};
    cl_uint words[2] = {0};
    samesum_status status = run_probe(device, &probe, words);
    device->understates_groups = status == SAMESUM_OK && passes_its_limit(device, &probe);
    if (probe.words)
        cl.ReleaseMemObject(probe.words);
    if (probe.queue)
        cl.ReleaseCommandQueue(probe.queue);
    if (probe.kernel)
        cl.ReleaseKernel(probe.kernel);
    if (probe.program)
        cl.ReleaseProgram(probe.program);
    if (words[0] != 6) /* 4 * 0.5 + 4 */
        device->lacks |= SAMESUM_LACKS_SUBNORMALS;
    device->hardware.cuts_loops = words[1] != PROBE_TURNS;
    device->hardware.has_cpu_shape = !device->hardware.cuts_loops;
    return status;
}

/* OpenCL does not promise these of every device. */
static samesum_status check_numbers(cl_device_id id) {
    cl_ulong floats = number_about(id, CL_DEVICE_SINGLE_FP_CONFIG);
    REQUIRE(floats & CL_FP_ROUND_TO_NEAREST, SAMESUM_UNSUPPORTED,
            "the device does not round to nearest");
    REQUIRE(floats & CL_FP_INF_NAN, SAMESUM_UNSUPPORTED, "the device has no Inf and NaN");
    REQUIRE(number_about(id, CL_DEVICE_ENDIAN_LITTLE), SAMESUM_UNSUPPORTED,
            "the device is not little-endian");
    return SAMESUM_OK;
}

/* A work-group's first dimension has a limit of its own. */
static int largest_group(cl_device_id id) {
    size_t extents[16] = {0};
    (void)cl.GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof extents, extents, NULL);
    i64 items = (i64)number_about(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    return (int)smaller(smaller(items, (i64)extents[0]), 1024);
}

static samesum_status survey(Device *device) {
    cl_device_id id = device->id;
    Hardware *hardware = &device->hardware;
    device->memory = number_about(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    device->largest_buffer = number_about(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    hardware->is_gpu = number_about(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
    hardware->units = (int)larger((i64)number_about(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
    hardware->smallest_group = SMALLEST_GROUP;
    hardware->largest_group = largest_group(id);
    /* A driver may keep a few bytes of it for itself. */
    hardware->local_bytes =
        (int)smaller((i64)number_about(id, CL_DEVICE_LOCAL_MEM_SIZE), 65536) - 64;
    hardware->has_gpu_shape = hardware->largest_group >= SMALLEST_GROUP &&
                              hardware->local_bytes >= SORT_LOCAL_BYTES(SMALLEST_GROUP);
    TRY(check_numbers(id));
    TRY(note_lacks(device));
    hardware->has_fences = device->takes_ptx;
    TRY(probe_device(device));
    REQUIRE(hardware->has_gpu_shape || hardware->has_cpu_shape, SAMESUM_UNSUPPORTED,
            "the device has neither work-groups of %d nor long loops", SMALLEST_GROUP);
    return SAMESUM_OK;
}

static samesum_status add_device(cl_context context, cl_device_id id, Device **added) {
    Device device = {.context = context, .id = id, .next = devices};
    TRY(survey(&device));
    *added = malloc(sizeof device);
    REQUIRE(*added, SAMESUM_NO_MEMORY, "the host is out of memory");
    cl.RetainContext(context);
    **added = device;
    devices = *added;
    return SAMESUM_OK;
}

static samesum_status find_or_add_device(cl_context context, cl_device_id id, int number,
                                         Device **device) {
    if (!context) {
        cl_int error = CL_SUCCESS;
        id = ids[number];
        cl_context_properties platform[] = {
            CL_CONTEXT_PLATFORM, (cl_context_properties)number_about(id, CL_DEVICE_PLATFORM), 0};
        if (!own_contexts[number])
            own_contexts[number] = cl.CreateContext(platform, 1, &id, NULL, NULL, &error);
        TRY(opencl_status(error, "CreateContext"));
        context = own_contexts[number];
    }
    for (*device = devices; *device; *device = (*device)->next) {
        if ((*device)->context == context && (*device)->id == id)
            return SAMESUM_OK;
    }
    TRY(add_device(context, id, device));
    /* samesum's own devices keep their programs for the life of the process. */
    (*device)->references = context == own_contexts[number];
    return SAMESUM_OK;
}

samesum_status retain_device(cl_context context, cl_device_id id, int number, Device **device) {
    pthread_mutex_lock(&devices_lock);
    Device *found = NULL;
    samesum_status status = find_or_add_device(context, id, number, &found);
    if (status == SAMESUM_OK) {
        found->references++;
        *device = found;
    }
    pthread_mutex_unlock(&devices_lock);
    return status;
}

void release_device(Device *device) {
    pthread_mutex_lock(&devices_lock);
    if (--device->references == 0) {
        Device **link = &devices;
        while (*link != device)
            link = &(*link)->next;
        *link = device->next;
        free_programs(device->programs);
        cl.ReleaseContext(device->context);
        free(device);
    }
    pthread_mutex_unlock(&devices_lock);
}
