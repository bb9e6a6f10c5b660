// Device memory: poisoned when fresh, between guard pages, and unreadable once freed.
#include "driver.h"
#include <algorithm>
#include <map>
#include <sys/mman.h>
#include <unistd.h>

namespace {
struct Allocation {
    Context* context;
    size_t bytes;
    bool in_stream_order;
    // Its free is queued, so only earlier work may use it.
    bool freed = false;
};

auto& allocations = *new std::map<Address, Allocation>;

// No address of the host has these bits.
constexpr Address TAG = 0x00d0ull << 48;
constexpr size_t ALIGNMENT = 256, GUARD = 1 << 20;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
size_t whole_pages(size_t bytes) { return round_up(bytes, getpagesize()); }
char* on_host(Address address) { return reinterpret_cast<char*>(address ^ TAG); }

void* reserve(void* at, size_t bytes) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0);
    return mmap(at, bytes, PROT_NONE, flags, -1, 0);
}

bool has_room(size_t bytes) { return bytes <= device_memory() - current_context().allocated; }

Address allocate(size_t bytes, bool in_stream_order) {
    Context& context = current_context();
    require(bytes > 0, INVALID_VALUE, "an allocation cannot be empty");
    size_t mapped = whole_pages(bytes);
    void* reserved = has_room(bytes) ? reserve(nullptr, mapped + 2 * GUARD) : MAP_FAILED;
    if (reserved == MAP_FAILED) throw Failure{OUT_OF_MEMORY};
    char* pages = static_cast<char*>(reserved) + GUARD;
    if (mprotect(pages, mapped, PROT_READ | PROT_WRITE)) throw Failure{OUT_OF_MEMORY};
    memset(pages, POISON, mapped);
    Address address = reinterpret_cast<Address>(pages + mapped - round_up(bytes, ALIGNMENT)) ^ TAG;
    allocations[address] = {&context, bytes, in_stream_order};
    context.allocated += bytes;
    log_line("allocate " + to_string(bytes));
    return address;
}

// The addresses stay reserved, so that a stale pointer never reaches a later allocation.
void release(Address address) {
    Allocation allocation = allocations.extract(address).mapped();
    size_t mapped = whole_pages(allocation.bytes);
    reserve(on_host(address) + round_up(allocation.bytes, ALIGNMENT) - mapped, mapped);
    allocation.context->allocated -= allocation.bytes;
}

Allocation& mark_freed(Address address) {
    auto found = allocations.find(address);
    require(found != allocations.end() && !found->second.freed, INVALID_VALUE,
            "only the start of a live allocation can be freed");
    found->second.freed = true;
    return found->second;
}

auto holder_of(Address address) {
    auto after = allocations.upper_bound(address);
    return after == allocations.begin() ? allocations.end() : std::prev(after);
}

// Memory that is freed before its turn in a queue comes fails there.
void enqueue_copy(void* stream, Address on_device, size_t bytes, std::function<void(char*)> copy,
                  const char* name = __builtin_FUNCTION()) {
    char* place = resolve(current_context(), on_device, bytes);
    enqueue(stream_of(stream), [=] { check_padding(on_device), copy(place); }, name);
}

void need_host(const void* pointer) {
    require(pointer && reinterpret_cast<Address>(pointer) >> 48 != TAG >> 48, INVALID_VALUE,
            "a pointer to the host's memory is needed");
}
}

char* resolve(const Context& context, Address address, size_t bytes) {
    auto found = holder_of(address);
    require(found != allocations.end() && address - found->first < found->second.bytes &&
                !found->second.freed,
            INVALID_VALUE, "the pointer is not into a live allocation");
    auto& [start, allocation] = *found;
    require(allocation.context == &context, INVALID_VALUE, "the memory is another context's");
    require(bytes <= allocation.bytes - (address - start), INVALID_VALUE,
            "the bytes must lie within one allocation");
    return on_host(address);
}

void check_padding(Address address) {
    auto found = holder_of(address);
    require(found != allocations.end() && address - found->first < found->second.bytes,
            ILLEGAL_ADDRESS, "memory was freed while queued work still needed it");
    char* start = on_host(found->first);
    size_t bytes = found->second.bytes;
    require(std::all_of(start + bytes, start + round_up(bytes, ALIGNMENT),
                        [](char byte) { return byte == POISON; }),
            ILLEGAL_ADDRESS, "a kernel went outside its allocation");
}

void free_memory_of(Context& context) {
    for (auto next = allocations.begin(); next != allocations.end();)
        if (auto at = next++; at->second.context == &context) release(at->first);
}

API cuMemGetInfo_v2(size_t* free, size_t* total) {
    return call([&] { *free = (*total = device_memory()) - current_context().allocated; });
}

API cuMemAlloc_v2(Address* address, size_t bytes) {
    return call([&] { *address = allocate(bytes, false); });
}

API cuMemAllocAsync(Address* address, size_t bytes, void* handle) {
    return call([&] {
        Stream& stream = stream_of(handle);
        // What this stream is yet to free may be used again.
        if (!has_room(bytes)) finish(stream);
        *address = allocate(bytes, true);
    });
}

API cuMemFree_v2(Address address) {
    return call([&] {
        Context& context = current_context();
        if (!mark_freed(address).in_stream_order) finish(context);
        release(address);
    });
}

API cuMemFreeAsync(Address address, void* handle) {
    return call([&] {
        Stream& stream = stream_of(handle);
        mark_freed(address);
        enqueue(stream, [=] { release(address); });
    });
}

// Pageable memory is staged before the call returns.
API cuMemcpyHtoDAsync_v2(Address to, const char* from, size_t bytes, void* stream) {
    return call([&] {
        need_host(from);
        resolve(current_context(), to, bytes);
        auto copy = [staged = string(from, bytes)](char* to) { staged.copy(to, staged.size()); };
        enqueue_copy(stream, to, bytes, std::move(copy), "cuMemcpyHtoDAsync");
        log_line("upload " + to_string(bytes));
    });
}

// The documentation says only that it might wait, so it does not.
API cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, void* stream) {
    return call([&] {
        need_host(to);
        auto copy = [=](char* from) { memcpy(to, from, bytes); };
        enqueue_copy(stream, from, bytes, copy, "cuMemcpyDtoHAsync");
        log_line("download " + to_string(bytes));
    });
}

API cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, void* stream) {
    return call([&] {
        char* source = resolve(current_context(), from, bytes);
        require(to + bytes <= from || from + bytes <= to, INVALID_VALUE, "the ranges overlap");
        auto copy = [=](char* to) { check_padding(from), memcpy(to, source, bytes); };
        enqueue_copy(stream, to, bytes, copy, "cuMemcpyDtoDAsync");
    });
}
