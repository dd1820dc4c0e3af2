# The Python package's compiled parts. pip builds this directory; see pyproject.toml.
enable_language(CXX)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.cpp binding/operations/*.cpp)
# STABLE_ABI has effect only where wheel.py-api asks for it, as scripts/build-wheel does.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
target_sources(_core PRIVATE ${PROJECT_SOURCE_DIR}/common/files/whole_file.c)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(_core PROPERTIES C_VISIBILITY_PRESET hidden)
target_compile_options(_core PRIVATE -Wall -Wextra $<$<BOOL:${SAMESUM_WERROR}>:-Werror>)
target_link_libraries(_core PRIVATE samesum::samesum)
# Another copy of samesum or of the CUDA runtime in the process must not stand in for ours.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

# samesum.jax needs one header of jaxlib's, and links nothing.
set(SAMESUM_JAX AUTO CACHE STRING "The handlers of samesum.jax: ON (required), OFF or AUTO")
if(SAMESUM_JAX)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(*u.find_spec('jaxlib').submodule_search_locations)"
    OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(jaxlib AND EXISTS "${jaxlib}/include/xla/ffi/api/c_api.h")
  file(GLOB xla_sources CONFIGURE_DEPENDS binding/xla/*.cpp)
  target_sources(_core PRIVATE ${xla_sources})
  target_include_directories(_core SYSTEM PRIVATE "${jaxlib}/include")
  target_compile_definitions(_core PRIVATE SAMESUM_HAS_XLA)
elseif(SAMESUM_JAX AND NOT SAMESUM_JAX STREQUAL AUTO)
  message(FATAL_ERROR "SAMESUM_JAX is ON, but ${Python_EXECUTABLE} has no jaxlib")
else()
  message(STATUS "samesum.jax is left out: jaxlib is missing, or SAMESUM_JAX is OFF")
endif()

install(TARGETS _core samesum_cli DESTINATION samesum)
