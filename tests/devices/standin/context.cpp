// Initialisation, devices, contexts and the names of errors.
#include "driver.h"

std::mutex driver_lock;

namespace {
constexpr int MOST_DEVICES = 16;
Context contexts[MOST_DEVICES];
bool initialised;
thread_local Context* current;

int device_count() { return std::min<int>(setting("STANDIN_DEVICES", 1), MOST_DEVICES); }

void need_init() { require(initialised, NOT_INITIALIZED, "cuInit must be called first"); }

Context& context_of(int device) {
    need_init();
    if (device < 0 || device >= device_count()) throw Failure{INVALID_DEVICE};
    return contexts[device];
}

int attribute(int which) {
    switch (which) {
    case 16: return 4;                  // MULTIPROCESSOR_COUNT
    case 75: return capability() / 10;  // COMPUTE_CAPABILITY_MAJOR
    case 76: return capability() % 10;  // COMPUTE_CAPABILITY_MINOR
    case 115: return 0;                 // MEMORY_POOLS_SUPPORTED
    default: throw Failure{INVALID_VALUE, "the stand-in lacks this attribute"};
    }
}

const char* error_name(int status) {
#define NAMED(name) case name: return "CUDA_ERROR_" #name;
    switch (status) {
        NAMED(INVALID_VALUE) NAMED(OUT_OF_MEMORY) NAMED(NOT_INITIALIZED) NAMED(NO_DEVICE)
        NAMED(INVALID_DEVICE) NAMED(INVALID_IMAGE) NAMED(INVALID_CONTEXT) NAMED(NO_BINARY_FOR_GPU)
        NAMED(UNSUPPORTED_PTX_VERSION) NAMED(INVALID_HANDLE) NAMED(NOT_FOUND)
        NAMED(ILLEGAL_ADDRESS) NAMED(LAUNCH_FAILED)
    default: return "CUDA_ERROR_UNKNOWN";
    }
}
}

int capability() { return setting("STANDIN_CAPABILITY", 80); }
int driver_version() { return setting("STANDIN_DRIVER_VERSION", NVRTC_VERSION); }
size_t device_memory() { return setting("STANDIN_MEMORY", 4ll << 30); }

Context& current_context() {
    need_init();
    require(current, INVALID_CONTEXT, "the calling thread has no current context");
    require(current->retained, INVALID_CONTEXT, "the current context has been released");
    if (current->fault) throw Failure{current->fault};
    return *current;
}

API cuInit(unsigned flags) {
    return call([&] {
        require(flags == 0, INVALID_VALUE, "the flags must be 0");
        if (device_count() == 0) throw Failure{NO_DEVICE};
        initialised = true;
    });
}

API cuDriverGetVersion(int* version) { return *version = driver_version(), 0; }
API cuGetErrorName(int status, const char** name) { return *name = error_name(status), 0; }
API cuGetErrorString(int status, const char** text) { return cuGetErrorName(status, text); }

API cuDeviceGetCount(int* count) {
    return call([&] { need_init(), *count = device_count(); });
}

API cuDeviceGet(int* device, int ordinal) {
    return call([&] { context_of(ordinal), *device = ordinal; });
}

API cuDeviceGetName(char* name, int length, int device) {
    return call([&] { context_of(device), snprintf(name, length, "Stand-in GPU"); });
}

API cuDeviceTotalMem_v2(size_t* bytes, int device) {
    return call([&] { context_of(device), *bytes = device_memory(); });
}

API cuDeviceGetAttribute(int* value, int which, int device) {
    return call([&] { context_of(device), *value = attribute(which); });
}

API cuDevicePrimaryCtxRetain(Context** context, int device) {
    return call([&] { (*context = &context_of(device))->retained++; });
}

API cuDevicePrimaryCtxRelease_v2(int device) {
    return call([&] {
        Context& context = context_of(device);
        require(context.retained, INVALID_CONTEXT, "the context is not retained");
        if (--context.retained) return;
        finish(context);
        free_memory_of(context);
        context = {};
    });
}

API cuCtxGetCurrent(Context** context) {
    return call([&] { need_init(), *context = current; });
}

API cuCtxSetCurrent(Context* context) {
    return call([&] {
        need_init();
        require(!context || context->retained, INVALID_CONTEXT, "the context has been released");
        current = context;
    });
}

API cuCtxSynchronize() {
    return call([&] { finish(current_context()), current_context(); });
}
