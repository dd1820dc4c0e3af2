#include "staging.h"

#include <algorithm>

namespace {

// A buffer keeps its span's place within this many bytes, so that elements stay aligned.
constexpr int64_t ALIGNMENT = 16;

struct Span {
    char *begin, *end;

    int64_t bytes() const {
        return end - begin;
    }
};

bool is_empty(const samesum_tensor &view) {
    return std::count(view.shape, view.shape + view.rank, 0) > 0;
}

Span span_of(const samesum_tensor &view) {
    char *first = static_cast<char *>(view.memory) + view.offset;
    Span span{first, first + size_of(view.dtype)};
    for (int axis = 0; axis < view.rank; axis++) {
        const int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * size_of(view.dtype);
        (reach < 0 ? span.begin : span.end) += reach;
    }
    return span;
}

// For a view that does not overlap itself.
bool fills_its_span(const samesum_tensor &view) {
    int64_t bytes = size_of(view.dtype);
    for (int axis = 0; axis < view.rank; axis++)
        bytes *= view.shape[axis];
    return bytes == span_of(view).bytes();
}

samesum_tensor byte_view(void *memory, int64_t offset, int64_t bytes) {
    samesum_tensor view = samesum_view(memory, SAMESUM_U8, 1, &bytes);
    view.offset = offset;
    return view;
}

class Stage {
  public:
    explicit Stage(Context &device) : device_(device) {}
    Stage(const Stage &) = delete;
    Stage &operator=(const Stage &) = delete;

    ~Stage() {
        device_.locked([&](samesum_context *ctx) {
            for (samesum_tensor &buffer : buffers_)
                samesum_tensor_free(ctx, &buffer);
        });
    }

    // All but the new outputs, which have nothing to send; or else those.
    void place(const std::pmr::vector<Operand> &operands, bool send) {
        std::vector<samesum_tensor *> views;
        for (const Operand &operand : operands) {
            if (send == (operand.use == Operand::NEW))
                continue;
            if (is_empty(*operand.view))
                operand.view->memory = nullptr;
            else
                views.push_back(operand.view);
        }
        std::sort(views.begin(), views.end(),
                  [](auto *a, auto *b) { return span_of(*a).begin < span_of(*b).begin; });
        for (auto first = views.begin(); first != views.end();) {
            Span span = span_of(**first);
            auto last = first;
            for (; last != views.end() && span_of(**last).begin < span.end; ++last)
                span.end = std::max(span.end, span_of(**last).end);
            const samesum_tensor copy = mirror(span, send);
            for (; first != last; ++first) {
                samesum_tensor &view = **first;
                view.offset += copy.offset + (static_cast<char *>(view.memory) - span.begin);
                view.memory = copy.memory;
            }
        }
    }

    void fetch(const samesum_tensor &to, const samesum_tensor &from) {
        const Span span = span_of(to);
        const int64_t lead = static_cast<char *>(to.memory) + to.offset - span.begin;
        const samesum_tensor bytes = byte_view(from.memory, from.offset - lead, span.bytes());
        if (fills_its_span(to))
            return read(span.begin, bytes);
        // The gaps between the elements are not ours to write.
        std::vector<char> landing(span.bytes());
        read(landing.data(), bytes);
        samesum_tensor landed = to;
        landed.memory = landing.data();
        landed.offset = lead;
        const nb::object host = Context::for_host({});
        nb::inst_ptr<Context>(host)->run(
            [&](samesum_context *ctx) { return samesum_copy(ctx, &to, &landed); });
    }

  private:
    // The device's bytes that stand for `span`.
    samesum_tensor mirror(Span span, bool send) {
        const int64_t lead = reinterpret_cast<intptr_t>(span.begin) % ALIGNMENT;
        const int64_t bytes = lead + span.bytes();
        samesum_tensor &buffer = buffers_.emplace_back();
        device_.run([&](samesum_context *ctx) {
            return samesum_tensor_create(ctx, &buffer, SAMESUM_U8, 1, &bytes, nullptr);
        });
        const samesum_tensor copy = byte_view(buffer.memory, buffer.offset + lead, span.bytes());
        if (send)
            device_.run(
                [&](samesum_context *ctx) { return samesum_write(ctx, &copy, span.begin); });
        return copy;
    }

    void read(char *to, const samesum_tensor &from) {
        device_.run([&](samesum_context *ctx) { return samesum_read(ctx, to, &from); });
    }

    Context &device_;
    std::vector<samesum_tensor> buffers_;
};

} // namespace

void run_staged(Context &device, const std::pmr::vector<Operand> &operands,
                const std::function<void()> &operation) {
    std::vector<samesum_tensor> on_host;
    on_host.reserve(operands.size());
    for (const Operand &operand : operands)
        on_host.push_back(*operand.view);

    Stage stage(device);
    stage.place(operands, true);
    stage.place(operands, false);
    operation();
    for (size_t i = 0; i < operands.size(); i++)
        if (operands[i].use != Operand::READ && !is_empty(on_host[i]))
            stage.fetch(on_host[i], *operands[i].view);
}
