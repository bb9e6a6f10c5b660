// Modules, launches, and the faults that a test may plant in a kernel's text.
#include "driver.h"
#include <dlfcn.h>
#include <list>
#include <vector>

namespace {
// It holds one function, so one handle serves for both.
struct Module {
    Context* context;
    const Entry* entry;
    bool has_barrier;
    string name;
};

auto& modules = *new std::list<Module>;

Module& module_of(void* handle) {
    Context* context = &current_context();
    for (Module& module : modules) {
        if (&module != handle) continue;
        require(module.context == context, INVALID_HANDLE, "the module is another context's");
        return module;
    }
    throw Failure{INVALID_HANDLE, "there is no such module or function"};
}

void replace(string& text, const string& old, const string& with) {
    if (size_t at = text.find(old); at != string::npos) text.replace(at, old.size(), with);
}

string with_planted_fault(string text) {
    if (planted("barrier")) replace(text, "__syncthreads()", "(void)0");
    if (planted("overrun")) replace(text, "k < (count)", "k <= (count)");
    return text;
}

string text_of(const char* image) {
    char kind[6], sum[21];
    int arch;
    const char* header_end = strchr(image, '\n');
    require(header_end && sscanf(image, IMAGE_HEADER, kind, &arch, sum) == 3 &&
                digest(header_end + 1) == sum,
            INVALID_IMAGE, "the image is not one that NVRTC made");
    bool is_ptx = !strcmp(kind, "ptx");
    // Machine code needs a driver of its major version and a GPU of its generation.
    if (is_ptx && driver_version() < NVRTC_VERSION) throw Failure{UNSUPPORTED_PTX_VERSION};
    if (driver_version() / 1000 < NVRTC_VERSION / 1000) throw Failure{INVALID_IMAGE};
    require(arch <= capability() && (is_ptx || arch / 10 == capability() / 10), NO_BINARY_FOR_GPU,
            "the image is for another compute capability");
    return header_end + 1;
}

void check_sizes(const Entry& entry, Index blocks, Index threads, size_t dynamic_shared) {
    uint64_t in_block = uint64_t(threads.x) * threads.y * threads.z;
    require(blocks.x && blocks.y && blocks.z && in_block, INVALID_VALUE,
            "a launch cannot be empty");
    require(blocks.x <= INT32_MAX && blocks.y <= 65535 && blocks.z <= 65535, INVALID_VALUE,
            "a grid is at most 2147483647 by 65535 by 65535");
    require(in_block <= 1024 && threads.z <= 64, INVALID_VALUE,
            "a block has at most 1024 threads, and a depth of 64");
    require(in_block <= entry.most_threads, INVALID_VALUE,
            "the block is larger than the kernel's launch bounds");
    require(entry.shared_end - entry.shared_start + dynamic_shared <= 48 << 10, INVALID_VALUE,
            "a block has at most 48 KB of shared memory");
}
}

API cuModuleLoadData(Module** module, const char* image) {
    return call([&] {
        Context& context = current_context();
        string text = with_planted_fault(text_of(image)), messages;
        void* library = dlopen(compile_kernel(text, messages).c_str(), RTLD_NOW);
        auto entry = static_cast<const Entry*>(library ? dlsym(library, "standin_entry") : nullptr);
        require(entry, INVALID_IMAGE, "g++'s library for the kernel cannot be loaded");
        bool has_barrier = dlsym(library, "standin_barrier");
        *module = &modules.emplace_back(Module{&context, entry, has_barrier, digest(text)});
    });
}

API cuModuleGetFunction(Module** function, void* module, const char* name) {
    return call([&] {
        *function = &module_of(module);
        require(!strcmp(name, "mx_kernel"), NOT_FOUND, "the module has no such function");
    });
}

API cuModuleUnload(void* handle) {
    return call([&] {
        module_of(handle);
        modules.remove_if([&](Module& module) { return &module == handle; });
    });
}

API cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned dynamic_shared,
                   void* stream, void** params, void** extra) {
    return call([&] {
        Module module = module_of(function);
        const Entry& entry = *module.entry;
        Index blocks{grid_x, grid_y, grid_z}, threads{block_x, block_y, block_z};
        check_sizes(entry, blocks, threads, dynamic_shared);
        require(!extra && (params || !entry.param_count), INVALID_VALUE,
                "the kernel's parameters are missing");
        std::vector<unsigned long long> words(entry.param_count);
        std::vector<Address> used;
        for (int at = 0; at < entry.param_count; at++) {
            memcpy(&words[at], params[at], sizeof words[at]);
            if (!entry.is_pointer[at] || !words[at]) continue;
            used.push_back(words[at]);
            words[at] = reinterpret_cast<uintptr_t>(resolve(*module.context, words[at], 0));
        }
        auto run = [=, &entry] {
            for (Address address : used) check_padding(address);
            try {
                run_grid(entry, module.has_barrier, blocks, threads, words.data());
                for (Address address : used) check_padding(address);
            } catch (const Failure&) {
                fprintf(stderr, "stand-in: in " FOLDER "/kernels/%s.cpp\n", module.name.c_str());
                throw;
            }
        };
        enqueue(stream_of(stream), run);
        log_line("launch " + module.name + " " + to_string(grid_x));
    });
}
