// The stand-in for libnvrtc. g++ accepts text that NVRTC refuses, so it can ask the real one too.
#include "common.h"
#include <algorithm>
#include <dlfcn.h>
#include <vector>

namespace {
enum Status { INVALID_INPUT = 3, INVALID_PROGRAM = 4, INVALID_OPTION = 5, COMPILATION = 6 };
constexpr int ARCHS[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

struct Program {
    string source, log = "", ptx = "", cubin = "";
};

struct Options {
    int arch = ARCHS[0];
    bool wants_cubin = false;
    string defines;
    // All but the architecture.
    std::vector<const char*> others;
};

const char* after(const char* text, std::initializer_list<const char*> prefixes) {
    for (const char* prefix : prefixes)
        if (!strncmp(text, prefix, strlen(prefix))) return text + strlen(prefix);
    return nullptr;
}

Options parse(int count, const char* const* given) {
    Options options;
    for (const char* option : std::vector(given, given + count)) {
        if (const char* arch = after(option, {"--gpu-architecture=", "-arch="})) {
            const char* number = after(arch, {"sm_", "compute_"});
            options.arch = number ? atoi(number) : 0;
            options.wants_cubin = after(arch, {"sm_"});
            if (!std::count(std::begin(ARCHS), std::end(ARCHS), options.arch))
                throw Failure{INVALID_OPTION};
            continue;
        }
        options.others.push_back(option);
        if (const char* macro = after(option, {"--define-macro=", "-D"})) {
            string line = string(macro) + (strchr(macro, '=') ? "" : "=1");
            options.defines += "#define " + line.replace(line.find('='), 1, " ") + "\n";
        } else {
            require(after(option, {"--fmad=", "--ftz=", "--prec-div=", "--prec-sqrt=", "--std=",
                                   "--no-cache"}),
                    INVALID_OPTION, "the stand-in lacks this option");
        }
    }
    return options;
}

template <class... Args> int call_real(const string& folder, const char* name, Args... args) {
    // NVRTC looks for its built-ins by name, and finds them if they are loaded.
    [[maybe_unused]] static void* builtins =
        dlopen((folder + "/libnvrtc-builtins.so.13.0").c_str(), RTLD_NOW);
    static void* library = dlopen((folder + "/libnvrtc.so.13").c_str(), RTLD_NOW | RTLD_DEEPBIND);
    require(library, COMPILATION, "STANDIN_REAL_NVRTC is not a folder with NVRTC 13.0");
    return reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...);
}

// The bytes of registers that were spilled, or -1 if the log says anything else.
int spilled(const string& log) {
    int bytes = 0, length = 0;
    sscanf(log.c_str(),
           "ptxas warning : Registers are spilled to local memory in function 'mx_kernel', "
           "%d bytes spill stores, %*d bytes spill loads %n", &bytes, &length);
    return size_t(length) == log.size() ? bytes : -1;
}

// With the caller's own options. A warning fails it too, and spills are logged.
void compile_really(const string& folder, Program& program, Options options, const string& arch) {
    string target = "--gpu-architecture=" + arch;
    // Warning 177 is of an unused declaration, which generated text may have.
    options.others.insert(options.others.end(), {target.c_str(), "--ptxas-options=-warn-spills",
                                                 "--diag-suppress=177"});
    void* real;
    size_t size;
    call_real(folder, "nvrtcCreateProgram", &real, program.source.c_str(), "kernel.cu", 0, nullptr,
              nullptr);
    int status = call_real(folder, "nvrtcCompileProgram", real, int(options.others.size()),
                           options.others.data());
    call_real(folder, "nvrtcGetProgramLogSize", real, &size);
    string said(size, '\0');
    call_real(folder, "nvrtcGetProgramLog", real, said.data());
    call_real(folder, "nvrtcDestroyProgram", &real);
    program.log = said.c_str();
    require(status == 0 && spilled(program.log) >= 0, COMPILATION,
            "the real NVRTC objects to a kernel");
    log_line("real " + arch);
    log_line("spilled " + to_string(spilled(program.log)));
}

void compile(Program& program, const Options& options) {
    string text = options.defines + program.source, line = "compile " + digest(text);
    for (const char* option : options.others) line += string(" ") + option;
    log_line(line);
    if (compile_kernel(text, program.log).empty()) throw Failure{COMPILATION};
    if (const char* folder = getenv("STANDIN_REAL_NVRTC"))
        for (const char* arch : {"sm_80", "sm_90"}) compile_really(folder, program, options, arch);
    auto image = [&](const char* kind) {
        char header[80];
        snprintf(header, sizeof header, IMAGE_HEADER, kind, options.arch, digest(text).c_str());
        return header + ("\n" + text);
    };
    program.ptx = image("ptx");
    program.cubin = options.wants_cubin ? image("cubin") : "";
}

template <class Body>
int with(Program* program, Body body, const char* name = __builtin_FUNCTION()) {
    return status_of(name, [&] { require(program, INVALID_PROGRAM, "no program"), body(); });
}
}

API nvrtcVersion(int* major, int* minor) {
    return *major = NVRTC_VERSION / 1000, *minor = NVRTC_VERSION % 1000 / 10, 0;
}

API nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(ARCHS), 0; }
API nvrtcGetSupportedArchs(int* archs) { return memcpy(archs, ARCHS, sizeof ARCHS), 0; }

API nvrtcCreateProgram(Program** program, const char* source, const char*, int headers,
                       const char* const*, const char* const*) {
    return status_of(__func__, [&] {
        require(source && !headers, INVALID_INPUT, "the stand-in takes a source and no headers");
        *program = new Program{source};
    });
}

API nvrtcDestroyProgram(Program** program) {
    return with(*program, [&] { delete *program, *program = nullptr; });
}

API nvrtcCompileProgram(Program* program, int count, const char* const* options) {
    return with(program, [&] { compile(*program, parse(count, options)); });
}

// A size counts the closing NUL, except that a virtual architecture has no CUBIN at all.
#define OUTPUT(Name, field, is_absent)                                                             \
    API nvrtcGet##Name##Size(Program* program, size_t* size) {                                     \
        return with(program, [&] { *size = is_absent ? 0 : program->field.size() + 1; });          \
    }                                                                                              \
    API nvrtcGet##Name(Program* program, char* into) {                                             \
        return with(program, [&] { if (!(is_absent)) strcpy(into, program->field.c_str()); });     \
    }
OUTPUT(ProgramLog, log, false)
OUTPUT(PTX, ptx, false)
OUTPUT(CUBIN, cubin, program->cubin.empty())
