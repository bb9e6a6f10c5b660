// Streams: queues of work, each in order, and in no order with one another.
#include "driver.h"
#include <deque>
#include <list>

struct Stream {
    Context* context;
    // The default stream and the blocking ones wait for each other.
    enum Kind { DEFAULT, BLOCKING, NON_BLOCKING } kind;
    std::deque<std::function<void()>> queue = {};
};

namespace {
// Never destroyed, as threads may outlive `main`.
auto& streams = *new std::list<Stream>;
constexpr size_t LONGEST_QUEUE = 1024;

void run_oldest(Stream& stream) {
    auto work = std::move(stream.queue.front());
    stream.queue.pop_front();
    if (!stream.context->fault) stream.context->fault = status_of("queued work", work);
}

void drain(Stream& stream) {
    while (!stream.queue.empty()) run_oldest(stream);
}

void finish_those_before(Stream& stream) {
    if (stream.kind == Stream::NON_BLOCKING) return;
    auto before = stream.kind == Stream::DEFAULT ? Stream::BLOCKING : Stream::DEFAULT;
    for (Stream& other : streams)
        if (other.context == stream.context && other.kind == before) drain(other);
}
}

Stream& stream_of(void* handle) {
    Context* context = &current_context();
    for (Stream& stream : streams) {
        if (!handle && stream.context == context && stream.kind == Stream::DEFAULT) return stream;
        if (&stream != handle) continue;
        require(stream.context == context, INVALID_HANDLE, "the stream is another context's");
        return stream;
    }
    require(!handle, INVALID_HANDLE, "there is no such stream");
    return streams.emplace_back(Stream{context, Stream::DEFAULT});
}

void enqueue(Stream& stream, std::function<void()> work) {
    finish_those_before(stream);
    stream.queue.push_back(std::move(work));
    if (stream.queue.size() > LONGEST_QUEUE) run_oldest(stream);
}

void finish(Stream& stream) {
    finish_those_before(stream);
    drain(stream);
    if (stream.context->fault) throw Failure{stream.context->fault};
}

void finish(Context& context) {
    for (Stream& stream : streams)
        if (stream.context == &context) drain(stream);
}

API cuStreamCreate(Stream** stream, unsigned flags) {
    return call([&] {
        require(flags <= 1, INVALID_VALUE, "the flags must be 0 or 1");
        auto kind = flags ? Stream::NON_BLOCKING : Stream::BLOCKING;
        *stream = &streams.emplace_back(Stream{&current_context(), kind});
    });
}

API cuStreamSynchronize(void* stream) {
    return call([&] { log_line("wait"), finish(stream_of(stream)); });
}

API cuStreamDestroy_v2(void* handle) {
    return call([&] {
        require(handle, INVALID_HANDLE, "the default stream cannot be destroyed");
        drain(stream_of(handle));
        streams.remove_if([&](Stream& stream) { return &stream == handle; });
    });
}
