// The stand-in for libcuda, as its own files and the stand-in for cuBLAS see it.
#pragma once
#include "common.h"
#include "entry.h"
#include <functional>
#include <mutex>

enum Status {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_FAILED = 719,
};

// A device's primary context.
struct Context {
    int retained = 0;
    // Once a kernel has failed, so does every later call.
    int fault = 0;
    size_t allocated = 0;
};

extern std::mutex driver_lock;

Context& current_context();
int capability();
int driver_version();
size_t device_memory();

template <class Body> int call(Body body, const char* name = __builtin_FUNCTION()) {
    std::lock_guard held(driver_lock);
    return status_of(name, body);
}

// Work runs as late as the documentation allows: when something waits for it.
struct Stream;
// Null is the current context's default stream.
Stream& stream_of(void* handle);
void enqueue(Stream&, std::function<void()> work);
void finish(Stream&);
void finish(Context&);

// The host cannot read through one.
using Address = uint64_t;
// Where the bytes really are. They must lie within one allocation of the context.
char* resolve(const Context&, Address, size_t bytes);
// Fails if the allocation is freed, or the padding before its guard page was written.
void check_padding(Address);
void free_memory_of(Context&);
// As a float it is huge, as an index far out of range, and unlike NaN no `max` ignores it.
constexpr int POISON = 0x7e;

void run_grid(const Entry&, bool has_barrier, Index blocks, Index threads,
              const unsigned long long* params);
