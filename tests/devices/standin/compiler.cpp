// Compiles kernels with g++, once for each text.
#include "common.h"
#include <unistd.h>

namespace {
// What C++ leaves undefined, CUDA does too, so it traps.
const string COMMAND =
    "g++ -std=c++17 -Og -pipe -shared -fPIC -nostdlib -fvisibility=hidden -fno-exceptions "
    "-fno-asynchronous-unwind-tables -ffp-contract=off -fno-math-errno -fno-strict-aliasing "
    "-fsanitize=bounds,alignment,signed-integer-overflow,shift-exponent "
    "-fsanitize-undefined-trap-on-error -include '" FOLDER "/kernel.h'";

string read_all(FILE* file) {
    string text;
    for (int c; (c = fgetc(file)) != EOF;) text += char(c);
    return text;
}
}

string compile_kernel(const string& text, string& messages) {
    string stem = FOLDER "/kernels/" + digest(text), library = stem + ".so";
    if (access(library.c_str(), R_OK) == 0) return library;

    // Others may be compiling the same text, so files get their names only when whole.
    string own = stem + "." + to_string(gettid());
    FILE* source = fopen((own + ".cpp").c_str(), "w");
    if (!source) return messages = "cannot write in " FOLDER "/kernels", "";
    fprintf(source, "%s\nEXPORT_KERNEL(mx_kernel)\n", text.c_str());
    fclose(source);
    string command = COMMAND + " '" + own + ".cpp' -o '" + own + ".so' -lm 2>&1";
    FILE* compiler = popen(command.c_str(), "r");
    if (!compiler) return messages = "cannot start g++", "";
    messages = read_all(compiler);
    bool compiled = pclose(compiler) == 0;
    rename((own + ".cpp").c_str(), (stem + ".cpp").c_str());
    return compiled && rename((own + ".so").c_str(), library.c_str()) == 0 ? library : "";
}
