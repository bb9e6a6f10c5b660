// What a compiled kernel offers the driver, as the symbol `standin_entry`.
#pragma once

struct Index {
    unsigned x, y, z;
};

// Threads take turns, so one copy serves them all.
struct Running {
    Index thread, block, threads, blocks;
    void (*barrier)(int site);
};

struct Entry {
    void (*run)(const unsigned long long* params);
    int param_count;
    const bool* is_pointer;
    unsigned most_threads;
    char *shared_start, *shared_end;
    Running* running;
};
