// The package writes its own files as C writes an accumulator's.
#include "common/files/whole_file.h"

#include <cerrno>

#include "arguments.h"
#include "gil.h"

namespace {

class Writing {
  public:
    explicit Writing(nb::handle path) : path_(nb::module_::import_("os").attr("fspath")(path)) {}

    nb::object enter() {
        // The block may change the working directory.
        const nb::object absolute =
            nb::module_::import_("pathlib").attr("Path")(path_).attr("absolute")();
        const nb::bytes name = path_from(absolute);
        try {
            run([&] { return open_whole_file(&file_, name.c_str()); });
            return stream_ = nb::module_::import_("io").attr("open")(file_.descriptor, "wb",
                                                                     nb::arg("closefd") = false);
        } catch (const nb::python_error &) {
            close_whole_file(&file_, false);
            throw;
        }
    }

    void exit(const nb::args &error) {
        try {
            stream_.attr("close")();
        } catch (const nb::python_error &) {
            close_whole_file(&file_, false);
            throw;
        }
        const bool is_complete = error[0].is_none();
        run([&] { return close_whole_file(&file_, is_complete); });
    }

  private:
    // A pipe may keep it waiting, and so may a disk.
    template <typename Function> void run(Function function) const {
        const auto without_gil = [&] {
            const WithoutGil release;
            return function();
        };
        if (const int error = without_gil()) {
            errno = error;
            checked(PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path_.ptr()));
        }
    }

    nb::object path_, stream_;
    WholeFile file_{-1, {}, {}};
};

} // namespace

void define_whole_file(nb::module_ &module) {
    nb::class_<Writing>(module, "WholeFile")
        .def(nb::init<nb::handle>())
        .def("__enter__", &Writing::enter)
        .def("__exit__", &Writing::exit);
}
