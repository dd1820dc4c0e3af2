/* The digest of an array. */
#include "samesum/digest.h"

#include <string.h>

#include "common/check.h"
#include "common/primitives/digest.h"
#include "common/primitives/locate.h"

#define SPARSE_CODE 256 /* is added to that of a row-sparse array's dtype */

/* A dtype's code is its place here, for good. The first ten are samesum's own, and the last four
 * stand for what Python's digest makes of other objects. */
static const struct {
    const char *name;
    int size;
} dtypes[] = {
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"int8", 1},
    {"uint8", 1},
    {"int32", 4},
    {"int64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"bool", 1},
    {"int16", 2},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"complex32", 4},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
    {"float8_e4m3", 1},
    {"float8_e3m4", 1},
    {"float8_e4m3b11fnuz", 1},
    {"float4_e2m1fn_x2", 1},
    {"str", 1},
    {"None", 1},
    {"list", 8},
    {"dict", 8},
};

static samesum_status find_code(int *code, const char *name, int carrier) {
    const int count = (int)(sizeof dtypes / sizeof *dtypes);
    *code = name ? 0 : carrier;
    while (name && *code < count && strcmp(dtypes[*code].name, name) != 0)
        ++*code;
    REQUIRE(*code < count, SAMESUM_BAD_DTYPE, "x is %.60s, for which digests have no code", name);
    REQUIRE(dtypes[*code].size == size_of(carrier), SAMESUM_BAD_DTYPE,
            "x is %s, whose elements are not the size of %s", samesum_dtype_name(carrier), name);
    return SAMESUM_OK;
}

/* One step of SplitMix64. */
static u64 absorb(u64 hash, i64 number) {
    u64 z = hash + (u64)number + 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static samesum_status check_digested(Call *call, const samesum_array *x, const char *dtype,
                                     u64 *header) {
    int code;
    TRY(check_array_input(call, "x", x));
    samesum_tensor whole = logical_shape(x);
    TRY(find_code(&code, dtype, whole.dtype));
    *header = absorb(absorb(0, code + (x->sparse ? SPARSE_CODE : 0)), whole.rank);
    for (int axis = 0; axis < whole.rank; axis++)
        *header = absorb(*header, whole.shape[axis]);
    return SAMESUM_OK;
}

static void put_digest(Call *call, View out, const samesum_array *x, u64 header) {
    if (x->sparse)
        check_row_ids(call, "x", x->sparse);
    digest_array(call, out, x, header);
}

samesum_status samesum_digest(samesum_context *ctx, uint64_t digest[2], const samesum_array *x,
                              const char *dtype) {
    Call call;
    u64 header;
    TRY(begin_linear_call(&call, ctx, "digest"));
    REQUIRE(digest, SAMESUM_BAD_ARGUMENT, "digest is NULL");
    TRY(check_digested(&call, x, dtype, &header));
    call.waits = true;
    while (next_pass(&call)) {
        View out = scratch_list(&call, SAMESUM_I64, 2);
        put_digest(&call, out, x, header);
        fetch(&call, digest, out, 2 * sizeof *digest);
    }
    return call.status;
}

samesum_status samesum_digest_into(samesum_context *ctx, const samesum_tensor *out,
                                   const samesum_array *x, const char *dtype) {
    Call call;
    u64 header;
    samesum_tensor expected = samesum_view(NULL, SAMESUM_I64, 1, (i64[]){2});
    TRY(begin_linear_call(&call, ctx, "digest"));
    TRY(check_output(&call, "out", out));
    TRY(check_same_dtype("out", out, SAMESUM_I64));
    TRY(check_same_shape("out", out, &expected));
    TRY(check_digested(&call, x, dtype, &header));
    while (next_pass(&call))
        put_digest(&call, list_view(&call, out), x, header);
    return call.status;
}
