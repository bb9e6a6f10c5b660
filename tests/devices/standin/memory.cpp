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

Address allocate(size_t bytes) {
    Context& context = current_context();
    require(bytes > 0, INVALID_VALUE, "an allocation cannot be empty");
    size_t mapped = whole_pages(bytes);
    bool has_room = bytes <= device_memory() - context.allocated;
    void* reserved = has_room ? reserve(nullptr, mapped + 2 * GUARD) : MAP_FAILED;
    if (reserved == MAP_FAILED) throw Failure{OUT_OF_MEMORY};
    char* pages = static_cast<char*>(reserved) + GUARD;
    if (mprotect(pages, mapped, PROT_READ | PROT_WRITE)) throw Failure{OUT_OF_MEMORY};
    memset(pages, POISON, mapped);
    Address address = reinterpret_cast<Address>(pages + mapped - round_up(bytes, ALIGNMENT)) ^ TAG;
    allocations[address] = {&context, bytes};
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

auto holder_of(Address address) {
    auto found = allocations.upper_bound(address);
    const char* rule = "the pointer is not into a live allocation";
    require(found != allocations.begin(), INVALID_VALUE, rule);
    --found;
    require(address - found->first < found->second.bytes, INVALID_VALUE, rule);
    return found;
}

// Checks a range now, and again when its turn in a queue comes.
auto later(Address address, size_t bytes) {
    Context* context = &current_context();
    resolve(*context, address, bytes);
    return [=] { return resolve(*context, address, bytes); };
}

void need_host(const void* pointer) {
    require(pointer && reinterpret_cast<Address>(pointer) >> 48 != TAG >> 48, INVALID_VALUE,
            "a pointer to the host's memory is needed");
}
}

char* resolve(const Context& context, Address address, size_t bytes) {
    auto found = holder_of(address);
    auto& [start, allocation] = *found;
    require(allocation.context == &context, INVALID_VALUE, "the memory is another context's");
    require(bytes <= allocation.bytes - (address - start), INVALID_VALUE,
            "the bytes must lie within one allocation");
    return on_host(address);
}

void check_padding(Address address) {
    auto found = holder_of(address);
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

API cuMemAlloc_v2(Address* address, size_t bytes) {
    return call([&] { *address = allocate(bytes); });
}

// The documentation says only that it may wait for queued work, so it does not.
API cuMemFree_v2(Address address) {
    return call([&] {
        resolve(current_context(), address, 0);
        require(allocations.count(address), INVALID_VALUE, "only a whole allocation can be freed");
        release(address);
    });
}

// Nor does it promise that a copy to or from pageable memory is done when the call returns.
API cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, void* stream) {
    return call([&] {
        need_host(from);
        enqueue(stream_of(stream), [=, to = later(to, bytes)] { memcpy(to(), from, bytes); });
        log_line("upload " + to_string(bytes));
    });
}

API cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, void* stream) {
    return call([&] {
        need_host(to);
        enqueue(stream_of(stream), [=, from = later(from, bytes)] { memcpy(to, from(), bytes); });
        log_line("download " + to_string(bytes));
    });
}

API cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, void* stream) {
    return call([&] {
        require(to + bytes <= from || from + bytes <= to, INVALID_VALUE, "the ranges overlap");
        enqueue(stream_of(stream), [=, to = later(to, bytes), from = later(from, bytes)] {
            memcpy(to(), from(), bytes);
        });
    });
}
