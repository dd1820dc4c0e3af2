// What each call of one of samesum.torch's operators asks of PyTorch: whether it can go round the
// dispatcher, which takes longer than most kernels, and to have autograd's modes set for a while.
#include <algorithm>
#include <array>

#include "arguments.h"
#include "gil.h"

namespace {

enum Route { DISPATCHER, KERNEL, RECORDED };

nb::object private_part(const char *name) {
    return nb::module_::import_("samesum._torch_private.autograd").attr(name);
}

class Router {
  public:
    // It can go round if nothing there could act on it.
    // Bit i of `tensors` says that argument i is a tensor or None, or with `is_list` a list of
    // them.
    Route route(const nb::tuple &arguments, unsigned tensors, bool is_list) const {
        if (!is_eager())
            return DISPATCHER;
        bool requires_grad = false;
        for (const nb::handle argument : arguments) {
            const bool is_tensor = tensors & 1;
            tensors >>= 1;
            if (!is_tensor || argument.is_none()) {
                if (!is_constant(argument))
                    return DISPATCHER;
            } else if (is_list && is_constant(argument)) {
                for (const nb::handle member : argument)
                    if (!is_ordinary(member, requires_grad))
                        return DISPATCHER;
            } else if (!is_ordinary(argument, requires_grad)) {
                return DISPATCHER;
            }
        }
        if (!requires_grad || !holds(is_grad_enabled_()))
            return KERNEL;
        // Within a kernel or inference mode autograd records nothing, even if gradients are
        // enabled.
        return holds(is_excluded_(autograd_key_)) ? DISPATCHER : RECORDED;
    }

    // No interrupt can come between the call and the return to the former modes.
    nb::object in_modes(const nb::tuple &modes, nb::handle function,
                        const nb::args &arguments) const {
        const nb::object reverse = is_grad_enabled_(), forward = is_forward_enabled_();
        set_modes(modes[0], modes[1]);
        PyObject *result =
            guarding_exit([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
        {
            const nb::error_scope pending;
            set_modes(reverse, forward);
        }
        return checked(result);
    }

  private:
    void set_modes(nb::handle reverse, nb::handle forward) const {
        set_grad_enabled_(reverse);
        set_forward_enabled_(forward);
    }

    static bool holds(const nb::object &value) {
        return PyObject_IsTrue(value.ptr()) == 1;
    }

    // No compiler, tracer, mode, transform or level of forward mode is at work.
    bool is_eager() const {
        const auto is_on = [](const nb::object &ask) { return holds(ask()); };
        return std::none_of(observers_.begin(), observers_.end(), is_on) &&
               nb::cast<int>(forward_mode_.attr(NAME(_current_level))) < 0;
    }

    // The dispatcher would neither convert nor trace it.
    bool is_constant(nb::handle x) const {
        PyObject *own = x.ptr();
        return x.is_none() || PyLong_CheckExact(own) || PyBool_Check(own) ||
               PyFloat_CheckExact(own) || PyUnicode_CheckExact(own) || PyTuple_CheckExact(own) ||
               PyList_CheckExact(own) || x.type().is(size_type_) || x.type().is(dtype_type_);
    }

    // It is no wrapper, is not sparse or on the meta device, and has memory.
    bool is_ordinary(nb::handle x, bool &requires_grad) const {
        if (!(x.type().is(tensor_type_) || x.type().is(parameter_type_)) ||
            holds(is_subclass_like_(x)) || holds(is_zero_tensor_(x)))
            return false;
        requires_grad = requires_grad || holds(x.attr(NAME(requires_grad)));
        return true;
    }

    const nb::object torch_ = nb::module_::import_("torch");
    const nb::object tensor_type_ = torch_.attr("Tensor"),
                     parameter_type_ = torch_.attr("nn").attr("Parameter"),
                     size_type_ = torch_.attr("Size"), dtype_type_ = torch_.attr("dtype"),
                     is_grad_enabled_ = torch_.attr("is_grad_enabled"),
                     forward_mode_ = private_part("forward_ad"),
                     is_forward_enabled_ = private_part("_is_fwd_grad_enabled"),
                     set_grad_enabled_ = private_part("_set_grad_enabled"),
                     set_forward_enabled_ = private_part("_set_fwd_grad_enabled"),
                     is_subclass_like_ = private_part("_dispatch_isTensorSubclassLike"),
                     is_zero_tensor_ = private_part("_is_zero_tensor"),
                     is_excluded_ = private_part("_dispatch_tls_is_dispatch_key_excluded"),
                     autograd_key_ = private_part("_AUTOGRAD");
    const std::array<nb::object, 5> observers_ = {
        private_part("_len_torch_dispatch_stack"), private_part("_are_functorch_transforms_active"),
        private_part("_is_tracing"), private_part("_is_torch_function_mode_enabled"),
        private_part("get_eval_frame_callback")};
};

const Router &router() {
    static const Router *found;
    if (!found)
        found = new Router;
    return *found;
}

} // namespace

void define_torch_routes(nb::module_ &module) {
    module.attr("DISPATCHER") = static_cast<int>(DISPATCHER);
    module.attr("KERNEL") = static_cast<int>(KERNEL);
    module.attr("RECORDED") = static_cast<int>(RECORDED);
    module.def("route_for", [](const nb::tuple &arguments, unsigned tensors, bool is_list) {
        return static_cast<int>(router().route(arguments, tensors, is_list));
    });
    module.def("in_modes",
               [](const nb::tuple &modes, nb::handle function, const nb::args &arguments) {
                   return router().in_modes(modes, function, arguments);
               });
}
