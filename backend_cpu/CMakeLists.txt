# The kernels are compiled for each dtype and instruction set; the back end picks at run time.
set(instruction_sets baseline)
option(SAMESUM_AVX2 "On x86-64, build the CPU kernels a second time, for AVX2" ON)
if(SAMESUM_AVX2 AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2)
  target_compile_definitions(samesum_objects PRIVATE SAMESUM_HAS_AVX2)
endif()

target_sources(samesum_objects PRIVATE device.c threads.c)

foreach(isa IN LISTS instruction_sets)
  foreach(element IN LISTS samesum_elements)
    set(target samesum_cpu_${isa}_${element})
    samesum_add_kernels(${target} ${element} kernels.c)
    target_compile_definitions(${target} PRIVATE ISA=${isa} $<$<STREQUAL:${isa},baseline>:IS_BASELINE>)
    # Kernels read memory as bits, and need selects between floats, roots and & of bools to vectorise.
    target_compile_options(${target} PRIVATE -fno-strict-aliasing -fno-trapping-math -fno-math-errno
      "$<$<C_COMPILER_ID:Clang>:-Wno-pass-failed;-Wno-bitwise-instead-of-logical>"
      "$<$<STREQUAL:${isa},avx2>:-mavx2;-mf16c>")
    # Few processors run this copy then. It still vectorises, and builds faster.
    if(isa STREQUAL baseline AND avx2 IN_LIST instruction_sets AND CMAKE_C_COMPILER_ID STREQUAL GNU)
      target_compile_options(${target} PRIVATE
        "$<$<CONFIG:Release>:-O2;-ftree-vectorize;-fvect-cost-model=dynamic>")
    endif()
  endforeach()
endforeach()
