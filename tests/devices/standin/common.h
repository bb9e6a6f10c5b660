// What the three libraries share: settings, the log, and how a broken rule fails a call.
#pragma once
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

using std::string;
using std::to_string;

#define API extern "C" int

// Without a rule it is an outcome that a correct program can meet, such as a full device.
struct Failure {
    int status;
    const char* rule = nullptr;
};

inline void require(bool holds, int status, const char* rule) {
    if (!holds) throw Failure{status, rule};
}

template <class Body> int status_of(const char* name, Body body) {
    try {
        body();
        return 0;
    } catch (const Failure& failure) {
        if (failure.rule) fprintf(stderr, "stand-in: %s: %s\n", name, failure.rule);
        return failure.status;
    }
}

inline long long setting(const char* name, long long otherwise) {
    const char* text = getenv(name);
    return text ? atoll(text) : otherwise;
}

inline bool planted(const char* fault) {
    const char* chosen = getenv("STANDIN_FAULT");
    return chosen && !strcmp(chosen, fault);
}

inline void log_line(const string& line) {
    const char* path = getenv("STANDIN_LOG");
    if (FILE* file = path ? fopen(path, "a") : nullptr) {
        fprintf(file, "%s\n", line.c_str());
        fclose(file);
    }
}

inline string digest(const string& text) { return to_string(std::hash<string>()(text)); }

constexpr int NVRTC_VERSION = 13000;

// What the stand-in for NVRTC gives the one for the driver: this line, then the kernel's text.
constexpr char IMAGE_HEADER[] = "standin %5s arch %d digest %20s";

// g++'s shared library for a kernel's text. Empty if g++ refuses it, and then `messages` says why.
string compile_kernel(const string& text, string& messages);
