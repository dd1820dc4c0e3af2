#include "package.h"

namespace {

nb::handle find(const char *module, const char *name) {
    return nb::getattr(nb::module_::import_(module), name).release();
}

} // namespace

const Package &package() {
    // An import may give up the GIL, so no thread may hold a static's guard during one.
    static Package found;
    if (!found.library_of)
        found = {find("samesum._arrays", "library_of"),
                 find("samesum._arrays", "dtype_name"),
                 find("samesum._arrays", "as_numpy"),
                 find("samesum._arrays", "as_bits"),
                 find("samesum._arrays.conversion", "convert"),
                 find("samesum._arrays.sketched", "sketchable"),
                 find("samesum._contexts", "watch_exit"),
                 find("samesum", "Plan"),
                 find("samesum", "RowSparse"),
                 find("samesum", "Padded"),
                 find("samesum", "Report")};
    return found;
}
