#include "frame.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <tuple>

namespace {

// XLA's argument structs begin with their size.
#define ARGUMENTS(name, Type)                                                                      \
    Type name{};                                                                                   \
    name.struct_size = Type##_STRUCT_SIZE

void require(bool holds, const char *message) {
    if (!holds)
        throw Refusal(XLA_FFI_Error_Code_INVALID_ARGUMENT, message);
}

XLA_FFI_Error_Code code_for(samesum_status status) {
    switch (status) {
    case SAMESUM_NO_MEMORY:
        return XLA_FFI_Error_Code_RESOURCE_EXHAUSTED;
    case SAMESUM_UNSUPPORTED:
    case SAMESUM_NO_DEVICE:
        return XLA_FFI_Error_Code_UNIMPLEMENTED;
    case SAMESUM_DRIVER_FAILED:
        return XLA_FFI_Error_Code_INTERNAL;
    default:
        return XLA_FFI_Error_Code_INVALID_ARGUMENT;
    }
}

samesum_dtype dtype_of(const XLA_FFI_Buffer &buffer) {
    switch (buffer.dtype) {
    case XLA_FFI_DataType_F16:
        return SAMESUM_F16;
    case XLA_FFI_DataType_BF16:
        return SAMESUM_BF16;
    case XLA_FFI_DataType_F32:
        return SAMESUM_F32;
    case XLA_FFI_DataType_F64:
        return SAMESUM_F64;
    case XLA_FFI_DataType_S8:
        return SAMESUM_I8;
    case XLA_FFI_DataType_U8:
        return SAMESUM_U8;
    case XLA_FFI_DataType_S32:
        return SAMESUM_I32;
    case XLA_FFI_DataType_S64:
        return SAMESUM_I64;
    default:
        throw Refusal(XLA_FFI_Error_Code_INVALID_ARGUMENT, "an operand's dtype is not supported");
    }
}

// The lowering asks XLA for row-major layouts.
samesum_tensor view_of(const void *operand) {
    const auto &buffer = *static_cast<const XLA_FFI_Buffer *>(operand);
    require(buffer.rank <= 3, "an operand's rank is over 3");
    return samesum_view(buffer.data, dtype_of(buffer), static_cast<int>(buffer.rank), buffer.dims);
}

bool is_set(const XLA_FFI_Attrs &attributes, std::string_view name) {
    for (int64_t i = 0; i < attributes.size; i++) {
        if (std::string_view(attributes.names[i]->ptr, attributes.names[i]->len) != name)
            continue;
        const auto *scalar = static_cast<const XLA_FFI_Scalar *>(attributes.attrs[i]);
        require(attributes.types[i] == XLA_FFI_AttrType_SCALAR &&
                    scalar->dtype == XLA_FFI_DataType_PRED,
                "an attribute is not a bool");
        return *static_cast<const bool *>(scalar->value);
    }
    return false;
}

} // namespace

void require_ok(samesum_status status) {
    if (status != SAMESUM_OK)
        throw Refusal(code_for(status), samesum_message());
}

// A runtime refuses a handler that is newer than itself, or too old. This one suits every version
// from 0.1 to its header's, so it gives the runtime's own where that is among them. It claims no
// traits: a command buffer would replay its kernels after their scratch has gone back to XLA.
bool Frame::tell_version() const {
    auto *extension = frame_->extension_start;
    if (!extension || extension->type != XLA_FFI_Extension_Metadata)
        return false;
    static_assert(XLA_FFI_API_MAJOR == 0, "a new major version may have moved what this uses");
    const XLA_FFI_Api_Version &runtime = frame_->api->api_version;
    ARGUMENTS(version, XLA_FFI_Api_Version);
    std::tie(version.major_version, version.minor_version) =
        std::min(std::pair(runtime.major_version, runtime.minor_version),
                 std::pair(XLA_FFI_API_MAJOR, XLA_FFI_API_MINOR));
    XLA_FFI_Metadata *metadata =
        reinterpret_cast<XLA_FFI_Metadata_Extension *>(extension)->metadata;
    metadata->api_version = version;
    metadata->traits = 0;
    return true;
}

Operands Frame::operands() const {
    const XLA_FFI_Args &inputs = frame_->args;
    require(inputs.size >= 2 && frame_->rets.size == 1,
            "it takes values and an index, to one result");
    Operands x{};
    x.out = view_of(frame_->rets.rets[0]);
    x.values = view_of(inputs.args[0]);
    x.index = view_of(inputs.args[1]);
    for (int64_t i = 2; i < inputs.size; i++) {
        const samesum_tensor view = view_of(inputs.args[i]);
        *std::array{&x.fill, &x.source, &x.weights, &x.other}[std::min(view.rank, 3)] = view;
    }
    x.is_said_sorted = is_set(frame_->attrs, "sorted");
    x.is_exact = is_set(frame_->attrs, "exact");
    return x;
}

XLA_FFI_Error *Frame::error(XLA_FFI_Error_Code code, const char *message) const {
    ARGUMENTS(args, XLA_FFI_Error_Create_Args);
    args.message = message;
    args.errc = code;
    return frame_->api->XLA_FFI_Error_Create(&args);
}

bool Frame::succeeded(XLA_FFI_Error *error) const {
    if (!error)
        return true;
    ARGUMENTS(args, XLA_FFI_Error_Destroy_Args);
    args.error = error;
    frame_->api->XLA_FFI_Error_Destroy(&args);
    return false;
}

int Frame::ordinal() const {
    ARGUMENTS(args, XLA_FFI_DeviceOrdinal_Get_Args);
    args.ctx = frame_->ctx;
    require(succeeded(frame_->api->XLA_FFI_DeviceOrdinal_Get(&args)), "XLA names no device");
    return args.device_ordinal;
}

void *Frame::stream() const {
    ARGUMENTS(args, XLA_FFI_Stream_Get_Args);
    args.ctx = frame_->ctx;
    require(succeeded(frame_->api->XLA_FFI_Stream_Get(&args)), "XLA names no stream");
    return args.stream;
}
