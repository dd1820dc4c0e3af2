/* tests/qualifying.c names any kernel that no case launches. The sizes that reach it go here. */
#include "routes.h"

#include "random.h"

/* `samesum check` runs these on each of the library's paths in turn. */
static const case_route on_every_path[] = {
    {CASE_INDEX_ADD, .sizes = {1, 400, 3, 50}},
    {CASE_INDEX_ADD, .sizes = {1, 1100, 1, 30}, .is_unordered = true},
    {CASE_EXACT_INDEX_ADD, .sizes = {1, 400, 3, 20}},
    {CASE_SCATTER_MAX, .sizes = {1, 700, 2, 90}},
    {CASE_ADD_ALONG_AXIS, .sizes = {9, 130, 2, 50}},
    {CASE_ADD_ALONG_AXIS, .sizes = {700, 1, 3, 4}},
    {CASE_INDEX_ADD, .sizes = {1, 4500, 1, 3000}},
    {CASE_COUNT_SKETCH, .sizes = {11, 300, 1, 900}},
    {CASE_COUNT_SKETCH, .sizes = {9, 1100, 1, 300}, .is_unordered = true},
    {CASE_COUNT_SKETCH_BACKWARD, .sizes = {5, 300, 1, 700}},
    {CASE_INDEX_ADD, .sizes = {1, 4500, 2, 20}, .is_unordered = true},
    {CASE_INDEX_ADD, .sizes = {1, 300, 48, 3}},
    {CASE_EXACT_INDEX_ADD, .sizes = {1, 300, 48, 3}},
    {CASE_SCATTER_MIN, .sizes = {1, 300, 48, 30}},
    {CASE_INDEX_ADD_SORTED, .sizes = {1, 2500, 4, 30}},
    {CASE_SKETCH_APPLY, .sizes = {43, 400, 1, 60}, .nnz = 2},
};

/* Some kernels take only rows of certain widths, or one layout. */
static const case_route at_special_sizes[] = {
    {CASE_ALLCLOSE, .sizes = {1, 48, 32, 1}, .transposed = "b"},
    {CASE_COMPARE, .sizes = {1, 48, 32, 1}, .transposed = "b"},
    {CASE_COPY, .sizes = {1, 72, 40, 1}, .transposed = "a"},
    {CASE_ALLCLOSE, .sizes = {1, 5003, 1, 1}},
    {CASE_COMPARE, .sizes = {1, 5003, 1, 1}},
    {CASE_SQUARE_SUM, .sizes = {1, 3003, 3, 6006}},
    {CASE_SQUARE_SUM, .sizes = {1, 903, 10, 1806}},
    {CASE_SQUARE_SUM, .sizes = {1, 143, 64, 286}},
    {CASE_SQUARE_SUM_BACKWARD, .sizes = {1, 246, 37, 492}},
    {CASE_SQUARE_SUM_BACKWARD, .sizes = {1, 143, 64, 286}},
    {CASE_SQUARE_SUM_BACKWARD, .sizes = {1, 3003, 3, 6006}},
    {CASE_GATHER_DOT, .sizes = {1, 143, 64, 50}},
    {CASE_TAKE_ALONG_AXIS, .sizes = {3, 40, 16, 9}},
    {CASE_COUNT_SKETCH_BACKWARD, .sizes = {5, 300, 1, 2500}},
    {CASE_COUNT_SKETCH_BACKWARD, .sizes = {5, 4500, 1, 300}},
    {CASE_SKETCH_TRANSPOSE, .sizes = {5, 2100, 1, 300}, .nnz = 3},
    {CASE_COALESCE, .sizes = {1, 5000, 2, INT64_C(1) << 33}},
    {CASE_INDEX_ADD, .sizes = {1, 2100, 8, 3}},
    {CASE_INDEX_ADD, .sizes = {1, 2100, 8, 30}},
    {CASE_EXACT_INDEX_ADD, .sizes = {1, 2100, 8, 9000}},
    {CASE_EXACT_INDEX_ADD, .sizes = {1, 2100, 12, 3}},
    {CASE_ACCUMULATOR, .sizes = {1, 5000, 2, 3}},
    {CASE_DIGEST, .sizes = {1, 20011, 1, 1}},
    {CASE_DIGEST, .sizes = {1, 130, 96, 1}, .transposed = "x"},
    {CASE_INDEX_ADD, .sizes = {1, 2100, 33, 30}},
    {CASE_INDEX_ADD, .sizes = {1, 2500, 64, 2000}},
    {CASE_INDEX_ADD, .sizes = {2, 140, 520, 100}},
    {CASE_EXACT_INDEX_ADD, .sizes = {1, 2500, 64, 2000}},
    {CASE_SCATTER_MAX, .sizes = {1, 2500, 48, 30}},
    {CASE_COALESCE, .sizes = {1, 40000, 2, 900000}},
    {CASE_COUNT_SKETCH, .sizes = {171, 1100, 1, 300}},
    {CASE_SKETCH_APPLY, .sizes = {171, 2100, 1, 300}, .nnz = 1},
};

/* Past the sizes from which the library groups or launches in other ways. */
static const case_route at_large_sizes[] = {
    {CASE_INDEX_ADD, .sizes = {1, 4200000, 1, 300000}},
    {CASE_INDEX_ADD, .sizes = {1, 1100000, 2, 90000}},
    {CASE_INDEX_ADD, .sizes = {1, 140000, 24, 9000}},
    {CASE_COALESCE, .sizes = {1, 3200000, 1, 900000}},
    {CASE_EXACT_INDEX_ADD, .sizes = {1, 540000, 1, 5000}},
    {CASE_SCATTER_MAX, .sizes = {1, 540000, 1, 70000}},
    {CASE_SKETCH_APPLY, .sizes = {8, 1080000, 1, 8}, .nnz = 4},
    {CASE_DIGEST, .sizes = {1, 4200003, 1, 1}},
};

enum { SHRINKING = 512 }; /* of the large sizes, at all but the last scales */

bool find_route(case_operation operation, int scale, case_route *route) {
    if (operation == CASE_EVERY_PATH) {
        *route = on_every_path[scale * LENGTH_OF(on_every_path) / CASE_SCALES];
    } else if (operation == CASE_SPECIAL_SIZES) {
        *route = at_special_sizes[scale * LENGTH_OF(at_special_sizes) / CASE_SCALES];
    } else if (operation == CASE_LARGE_SIZES) {
        *route = at_large_sizes[scale % LENGTH_OF(at_large_sizes)];
        if (scale < CASE_SCALES - LENGTH_OF(at_large_sizes)) {
            route->sizes.length /= SHRINKING;
            route->sizes.rows = route->sizes.rows / SHRINKING + 8;
        }
    } else {
        return false;
    }
    return true;
}
