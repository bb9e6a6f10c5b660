// Runs a kernel's threads one at a time, in an order that keeps changing. A thread runs until its
// next barrier, so one that reads what another writes, with no barrier between, reads it too soon.
#include "driver.h"
#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <random>
#include <ucontext.h>
#include <vector>

namespace {
constexpr int FINISHED = -1;
constexpr size_t STACK = 128 << 10;

// `swapcontext` makes a system call, so it only starts a fiber; `_longjmp` does the switching.
struct Fiber {
    jmp_buf start, paused;
    bool exists;
    // The barrier that it waits at.
    int site;
};

Fiber fibers[1024], *active;
jmp_buf scheduler;
sigjmp_buf on_signal;
pthread_t runner;
const Entry* kernel;
const unsigned long long* params;
std::minstd_rand random_order;

void barrier(int site) {
    active->site = site;
    if (!_setjmp(active->paused)) _longjmp(scheduler, 1);
}

void fiber_main() {
    if (_setjmp(active->start)) kernel->run(params);
    active->site = FINISHED;
    _longjmp(scheduler, 1);
}

void create(Fiber& fiber) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = malloc(STACK), .ss_flags = 0, .ss_size = STACK};
    makecontext(&context, fiber_main, 0);
    active = &fiber;
    fiber.exists = true;
    if (!_setjmp(scheduler)) setcontext(&context);
}

void resume(Fiber& fiber, bool from_start) {
    if (!fiber.exists) create(fiber);
    active = &fiber;
    if (!_setjmp(scheduler)) _longjmp(from_start ? fiber.start : fiber.paused, 1);
}

Index index_of(uint64_t at, Index size) {
    return {unsigned(at % size.x), unsigned(at / size.x % size.y), unsigned(at / size.x / size.y)};
}

void run_block(std::vector<Index>& order, bool has_barrier) {
    std::fill(kernel->shared_start, kernel->shared_end, POISON);
    if (!has_barrier) {
        for (Index thread : order) kernel->running->thread = thread, kernel->run(params);
        return;
    }
    // Going round backwards each time puts every two threads in both orders.
    bool backwards = random_order() & 1;
    for (bool first = true; first || fibers[0].site != FINISHED; first = false) {
        backwards = !backwards;
        for (size_t turn = 0; turn < order.size(); turn++) {
            size_t at = backwards ? order.size() - 1 - turn : turn;
            kernel->running->thread = order[at];
            resume(fibers[at], first);
        }
        require(std::all_of(fibers, fibers + order.size(),
                            [](Fiber& fiber) { return fiber.site == fibers[0].site; }),
                LAUNCH_FAILED, "every thread of a block must reach the same barrier");
    }
}

// While it lives, a signal that the kernel raises comes back through `on_signal`.
class Traps {
    static constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    static inline struct sigaction before[NSIG];

    static void handle(int signal) {
        if (pthread_equal(pthread_self(), runner)) siglongjmp(on_signal, signal);
        sigaction(signal, &before[signal], nullptr);
    }

  public:
    Traps() {
        runner = pthread_self();
        struct sigaction action = {};
        action.sa_handler = handle;
        for (int signal : SIGNALS) sigaction(signal, &action, &before[signal]);
    }
    ~Traps() {
        for (int signal : SIGNALS) sigaction(signal, &before[signal], nullptr);
    }
};
}

void run_grid(const Entry& entry, bool has_barrier, Index blocks, Index threads,
              const unsigned long long* words) {
    kernel = &entry, params = words;
    *entry.running = {{}, {}, threads, blocks, barrier};
    std::vector<Index> order(threads.x * threads.y * threads.z);
    for (size_t at = 0; at < order.size(); at++) order[at] = index_of(at, threads);
    std::shuffle(order.begin(), order.end(), random_order);

    Traps traps;
    int signal = sigsetjmp(on_signal, 1);
    require(signal != SIGSEGV && signal != SIGBUS, ILLEGAL_ADDRESS,
            "a kernel went outside its allocation");
    require(!signal, LAUNCH_FAILED,
            "a kernel did what is undefined: an index outside an array, a misaligned access, "
            "signed overflow, too long a shift, or an integer division by zero");
    uint64_t count = uint64_t(blocks.x) * blocks.y * blocks.z;
    bool backwards = random_order() & 1;
    for (uint64_t turn = 0; turn < count; turn++) {
        entry.running->block = index_of(backwards ? count - 1 - turn : turn, blocks);
        run_block(order, has_barrier);
    }
}
