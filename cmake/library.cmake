# The library: samesum_static (also samesum::samesum) and samesum_shared, from the same objects.

set(samesum_elements f16 bf16 f32 f64 u8 i32 i64 untyped)

function(samesum_add_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
  set_property(GLOBAL APPEND PROPERTY samesum_object_files $<TARGET_OBJECTS:${target}>)
  set_property(GLOBAL APPEND PROPERTY samesum_object_targets ${target})
endfunction()

# One translation unit of kernels, for a dtype's name or "untyped".
function(samesum_add_kernels target element source)
  samesum_add_objects(${target} ${source})
  if(NOT element STREQUAL untyped)
    target_compile_definitions(${target} PRIVATE ELEMENT=${element})
  endif()
endfunction()

# Sets SAMESUM_HAS_<option>, given whether the back end's toolkit was found.
function(samesum_decide option label found lacking)
  string(TOUPPER "${SAMESUM_${option}}" wish)
  set(SAMESUM_HAS_${option} OFF PARENT_SCOPE)
  if(NOT wish)
    message(STATUS "samesum: the ${label} back end is left out, as SAMESUM_${option} asks")
  elseif(found)
    message(STATUS "samesum: the ${label} back end is built")
    set(SAMESUM_HAS_${option} ON PARENT_SCOPE)
    target_compile_definitions(samesum_objects PRIVATE SAMESUM_HAS_${option})
  elseif(wish STREQUAL AUTO)
    message(STATUS "samesum: the ${label} back end is left out: ${lacking}")
  else()
    message(FATAL_ERROR "SAMESUM_${option} requires the ${label} back end, but ${lacking}")
  endif()
endfunction()

# Code for Ampere, Ada and Hopper, and for the GPUs of this machine that nvcc knows. Others compile
# PTX at first use: Turing its own, and later ones sm_90's, whose kernels wait for each other by
# themselves.
function(samesum_default_architectures)
  set(chosen 75-virtual 80-real 90)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE present ERROR_QUIET)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" present "${present}")
  string(REPLACE . "" present "${present}")
  foreach(gpu IN LISTS present)
    if(gpu EQUAL 75)
      list(TRANSFORM chosen REPLACE 75-virtual 75-real)
    elseif(gpu GREATER 90 AND known MATCHES "sm_${gpu}")
      list(APPEND chosen ${gpu}-real)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  message(STATUS "samesum: the CUDA architectures are ${chosen}")
  set(CMAKE_CUDA_ARCHITECTURES ${chosen} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE common_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/common/*.c)
samesum_add_objects(samesum_objects ${common_sources})
target_link_libraries(samesum_objects PRIVATE OpenMP::OpenMP_C)
# GCC's `rep movs` takes longer to start than memcpy takes to copy a descriptor.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(samesum_objects PRIVATE -mstringop-strategy=libcall)
endif()
set(samesum_dependencies OpenMP::OpenMP_C Threads::Threads m ${CMAKE_DL_LIBS})
add_subdirectory(backend_cpu)

if(SAMESUM_OPENCL)
  find_path(SAMESUM_OPENCL_HEADERS CL/cl.h)
endif()
samesum_decide(OPENCL OpenCL "${SAMESUM_OPENCL_HEADERS}" "CL/cl.h was not found")
if(SAMESUM_HAS_OPENCL)
  add_subdirectory(backend_opencl)
endif()

set(cuda_found OFF)
if(SAMESUM_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      samesum_default_architectures()
    endif()
    enable_language(CUDA)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.1)
      set(cuda_found ON)
    endif()
  endif()
endif()
samesum_decide(CUDA CUDA ${cuda_found} "nvcc 12.1 or later was not found")
if(SAMESUM_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_subdirectory(backend_cuda)
  list(APPEND samesum_dependencies CUDA::cudart_static stdc++)
endif()

get_property(object_files GLOBAL PROPERTY samesum_object_files)
add_library(samesum_shared SHARED ${object_files})

# The static library is one object whose internal names are local, so none can clash with a
# program's own.
set(merging_linker ${CMAKE_LINKER})
if(CMAKE_LINKER MATCHES lld) # CMake's choice beside Clang, and it lacks --force-group-allocation
  find_program(SAMESUM_GNU_LINKER ld.bfd REQUIRED)
  set(merging_linker ${SAMESUM_GNU_LINKER})
endif()
set(merged ${PROJECT_BINARY_DIR}/samesum.o)
add_custom_command(OUTPUT ${merged}
  COMMAND ${merging_linker} -r --force-group-allocation -o ${merged} ${object_files}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=samesum_* ${merged}
  DEPENDS ${object_files} COMMAND_EXPAND_LISTS VERBATIM)
add_library(samesum_static STATIC ${merged})
add_library(samesum::samesum ALIAS samesum_static)
get_property(object_targets GLOBAL PROPERTY samesum_object_targets)
add_dependencies(samesum_static ${object_targets})

foreach(target samesum_static samesum_shared)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME samesum LINKER_LANGUAGE C)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE ${samesum_dependencies})
endforeach()
