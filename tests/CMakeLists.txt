# One Criterion program, run by CTest once for each device, forced path and suite. An entry is named
# DEVICE.SUITE, has its suite as its label, and is skipped where its device is missing, unless the
# environment's SAMESUM_REQUIRE names that device.

option(SAMESUM_LONG_TESTS "Test more cases and dtypes on OpenCL's drivers; see scripts/test" OFF)

find_path(CRITERION_HEADERS criterion/criterion.h REQUIRED)
find_library(CRITERION_LIBRARY criterion REQUIRED)

set(operation_suites
  index_add gather along_axis scatter plan row_sparse add_n square_sum count_sketch sketch compare
  exact matrix digest points tables)
set(contract_suites sorted skew sum_rule layouts indices unordered errors allocator context large)
set(host_suites oracle command interface fuzz)
list(APPEND contract_suites accumulator accumulator_file complex starting_table)

set(sources ${operation_suites} ${contract_suites} ${host_suites}
  paths qualifying fuzz/accumulator fuzz/descriptors
  support/against_oracle support/device support/main support/trace)
list(TRANSFORM sources APPEND .c)
add_executable(samesum_tests ${sources})
target_link_libraries(samesum_tests PRIVATE samesum_commands ${CRITERION_LIBRARY} Threads::Threads)
target_include_directories(samesum_tests SYSTEM PRIVATE ${CRITERION_HEADERS})
# OPTIONS() overrides defaults with later initialisers.
target_compile_options(samesum_tests PRIVATE -Wno-override-init)

add_executable(faulty_check support/faulty_check.c)
target_link_libraries(faulty_check PRIVATE samesum_commands)
target_link_options(faulty_check PRIVATE LINKER:--wrap=samesum_square_sum,--wrap=samesum_copy)
add_dependencies(samesum_tests samesum_cli faulty_check)
target_compile_definitions(samesum_tests PRIVATE
  SAMESUM="$<TARGET_FILE:samesum_cli>" FAULTY_CHECK="$<TARGET_FILE:faulty_check>")

# Sanitizers slow the oracle down fourfold, so they get fewer cases and not the standard list.
set(usual_effort full)
set(host_tests *)
if(CMAKE_C_FLAGS MATCHES -fsanitize)
  set(usual_effort brief)
  set(host_tests "!(*published_digests)")
else()
  add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/manual_examples ${CMAKE_C_COMPILER}
    $<TARGET_FILE_DIR:samesum_shared>)
endif()

add_test(NAME required-devices
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/require_devices $<TARGET_FILE:samesum_tests>)
set_tests_properties(required-devices PROPERTIES FIXTURES_SETUP devices)
add_test(NAME required-devices.missing
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/require_devices $<TARGET_FILE:samesum_tests>)
set_tests_properties(required-devices.missing PROPERTIES
  ENVIRONMENT "SAMESUM_REQUIRE=cuda;CUDA_VISIBLE_DEVICES=" WILL_FAIL ON)

# add_suites(NAME DEVICE d SUITES s... [EFFORT e] [DTYPES list] [TUNING t] [ONLY glob]
#            [UNDER command...] [BUILDS name] [ENV v...])
# DEVICE is as support/main.c reads it, and ONLY picks tests within each suite. Entries with the same
# BUILDS need the same kernels. Side by side each would build them, so with few cores they take turns
# and find them in the driver's cache. They start first, so that no core is idle at the end.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
function(add_suites name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DEVICE;EFFORT;DTYPES;TUNING;ONLY;BUILDS"
    "SUITES;UNDER;ENV")
  if(NOT arg_ONLY)
    set(arg_ONLY *)
  endif()
  if(NOT arg_EFFORT)
    set(arg_EFFORT ${usual_effort})
  endif()
  set(environment SAMESUM_TEST_DEVICE=${arg_DEVICE} SAMESUM_TEST_EFFORT=${arg_EFFORT}
    SAMESUM_TEST_DTYPES=${arg_DTYPES} SAMESUM_TUNING=${arg_TUNING} OMP_WAIT_POLICY=passive ${arg_ENV})
  foreach(suite IN LISTS arg_SUITES)
    add_test(NAME ${name}.${suite}
      COMMAND ${arg_UNDER} $<TARGET_FILE:samesum_tests> --jobs 1 --filter ${suite}/${arg_ONLY})
    set_tests_properties(${name}.${suite} PROPERTIES
      ENVIRONMENT "${environment}" LABELS ${suite} SKIP_RETURN_CODE 77 TIMEOUT 900
      FIXTURES_REQUIRED devices)
    if(arg_BUILDS AND cores LESS_EQUAL 4)
      set_tests_properties(${name}.${suite} PROPERTIES RESOURCE_LOCK ${arg_BUILDS} COST 100)
    endif()
  endforeach()
endfunction()

set(all_suites ${operation_suites} ${contract_suites})
set(generated SUITES ${operation_suites} ONLY matches_the_oracle*)
set(random SUITES ${operation_suites} ONLY matches_the_oracle)

add_suites(host DEVICE cpu SUITES ${host_suites} ONLY ${host_tests})
add_test(NAME host.exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  -DSHARED=$<TARGET_FILE:samesum_shared> -DSTATIC=$<TARGET_FILE:samesum_static>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/exports.cmake)
add_suites(cpu DEVICE cpu SUITES ${all_suites})
# One path is for a few threads alone.
set(few_threads SUITES paths qualifying ENV OMP_NUM_THREADS=2 POCL_MAX_PTHREAD_COUNT=2)
add_suites(cpu DEVICE cpu ${few_threads})
add_suites(cpu-forced DEVICE cpu TUNING packs=0 EFFORT brief ${random})

if(SAMESUM_HAS_OPENCL)
  # The library loads OpenCL at run time; the tests of a caller's queue and a failing driver link it.
  find_package(OpenCL)
  if(OpenCL_FOUND)
    target_sources(samesum_tests PRIVATE opencl.c driver.c default_device.c)
    foreach(program samesum_tests faulty_check)
      target_sources(${program} PRIVATE support/faulty_driver.c)
      target_compile_definitions(${program} PRIVATE HAS_FAULTY_DRIVER)
      target_link_libraries(${program} PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})
      target_link_options(${program} PRIVATE LINKER:--no-as-needed)
    endforeach()
  endif()
  # A driver takes long to build the kernels for each dtype, so the entries share the dtypes out.
  set(pocl DEVICE opencl/cpu BUILDS cpu-shapes)
  # Without its optimiser, PoCL takes 10 MiB of stack for a work-group of the GPU's largest kernels.
  set(gpu_shapes UNDER prlimit --stack=33554432: DEVICE opencl/cpu BUILDS gpu-shapes)
  set(pocl_suites ${all_suites} opencl driver)
  if(SAMESUM_LONG_TESTS)
    list(APPEND gpu_shapes DTYPES bf16,f32,f64)
  else()
    list(APPEND pocl EFFORT brief)
    list(APPEND gpu_shapes EFFORT brief DTYPES f32)
    list(REMOVE_ITEM pocl_suites context large)
    add_suites(opencl-cpu ${pocl} DTYPES f32 SUITES context ONLY "!(without_f64_*)")
    # scripts/test turns PoCL's optimiser off for the other entries. These suites have the kernels
    # whose barriers it has miscompiled.
    set(optimised DEVICE opencl/cpu DTYPES f32 ONLY matches_the_oracle* ENV POCL_EXTRA_BUILD_FLAGS=)
    add_suites(opencl-cpu-optimised ${optimised} BUILDS cpu-shapes-optimised SUITES index_add)
    add_suites(gpu-shapes-optimised ${optimised} BUILDS gpu-shapes-optimised TUNING shape=gpu
      SUITES index_add gather along_axis)
  endif()
  add_suites(opencl-cpu ${pocl} SUITES ${pocl_suites})
  add_suites(opencl-cpu ${pocl} ${few_threads})
  add_suites(opencl-cpu DEVICE opencl/cpu SUITES default_device
    ENV CUDA_VISIBLE_DEVICES= RUSTICL_ENABLE=llvmpipe)
  add_suites(opencl-gpu DEVICE opencl/gpu EFFORT brief SUITES ${all_suites} opencl paths qualifying)

  add_test(NAME amd.assembly
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/portability/opencl_gpus.py amd --only MAP f16)
  set_tests_properties(amd.assembly PROPERTIES SKIP_RETURN_CODE 77)

  # shape=gpu gives a CPU device the kernel text that GPUs run.
  add_suites(gpu-shapes ${gpu_shapes} TUNING shape=gpu ${generated})
  add_suites(gpu-shapes ${gpu_shapes} TUNING shape=gpu SUITES sorted skew layouts indices errors
    starting_table)
  add_suites(gpu-shapes ${gpu_shapes} TUNING shape=gpu,atomics=1 SUITES unordered)
  add_suites(gpu-shapes ${gpu_shapes} TUNING shape=gpu SUITES accumulator qualifying)
  add_suites(gpu-shapes-known ${gpu_shapes} TUNING shape=gpu SUITES digest ONLY "!(matches_*)")
  add_suites(gpu-shapes-payload ${gpu_shapes} TUNING shape=gpu,path=payload SUITES index_add
    ONLY matches_the_oracle_at_the_edges_of_runs)

  # Mesa's llvmpipe has no f64, and must refuse it.
  set(rusticl DEVICE opencl/llvmpipe BUILDS rusticl EFFORT brief ENV RUSTICL_ENABLE=llvmpipe)
  set(oclgrind DEVICE opencl EFFORT tiny UNDER ${CMAKE_CURRENT_SOURCE_DIR}/support/under_oclgrind)
  set(oclgrind_gpu ${oclgrind} TUNING shape=gpu,atomics=1)
  if(SAMESUM_LONG_TESTS)
    add_suites(gpu-shapes ${gpu_shapes} TUNING shape=gpu SUITES sum_rule paths)
    add_suites(gpu-shapes-known ${gpu_shapes} TUNING shape=gpu SUITES exact ONLY "!(matches_*)")
    add_suites(gpu-shapes-rows ${gpu_shapes} TUNING shape=gpu SUITES sketch ONLY *_many_rows_*)
    # Exact sums take the longest to build, and the entries above have run their GPU text.
    set(random_but_exact ${random})
    list(REMOVE_ITEM random_but_exact exact)
    add_suites(gpu-shapes-forced DEVICE opencl/cpu BUILDS gpu-shapes-forced DTYPES f16,i64
      TUNING shape=gpu,group=64,packs=0,small=0,atomics=1 EFFORT brief ${random_but_exact})
    add_suites(rusticl ${rusticl} DTYPES f32,f64,i8 ${random})
    add_suites(oclgrind ${oclgrind_gpu} DTYPES f32,u8,i32 ${random})
    add_suites(oclgrind-cpu-shapes ${oclgrind} DTYPES f16 TUNING shape=cpu ${random})
  else()
    add_suites(gpu-shapes ${gpu_shapes} TUNING shape=gpu SUITES paths ONLY "!(*_hard_data*)")
    add_suites(gpu-shapes-half ${gpu_shapes} DTYPES bf16
      TUNING shape=gpu SUITES index_add scatter ONLY matches_the_oracle*)
    # Integers stay where these drivers have failed: in sums, and in comparisons.
    add_suites(rusticl ${rusticl} DTYPES f32,f64 ${random})
    add_suites(rusticl-integers ${rusticl} DTYPES i8 SUITES index_add ONLY matches_the_oracle)
    set(simulated ${random})
    list(REMOVE_ITEM simulated gather add_n plan sketch)
    add_suites(oclgrind ${oclgrind_gpu} DTYPES f32 ${simulated})
    add_suites(oclgrind-integers ${oclgrind_gpu} DTYPES u8,i32 SUITES index_add compare
      ONLY matches_the_oracle)
  endif()
endif()

if(SAMESUM_HAS_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_sources(samesum_tests PRIVATE cuda.c)
  target_link_libraries(samesum_tests PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  add_library(old_driver MODULE support/old_driver.c)
  target_include_directories(old_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(old_driver PROPERTIES
    OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY old_driver)
  add_dependencies(samesum_tests old_driver)
  target_compile_definitions(samesum_tests PRIVATE OLD_DRIVER="$<TARGET_FILE_DIR:old_driver>")
  add_suites(cuda DEVICE cuda SUITES ${all_suites} cuda paths qualifying)
  add_suites(cuda-forced DEVICE cuda TUNING packs=0,small=0,atomics=1 EFFORT brief ${random})
  add_suites(cuda-few-groups DEVICE cuda TUNING waves=1 ${generated})
  add_suites(cuda-forced DEVICE cuda TUNING atomics=1 SUITES unordered)
endif()

# Reaches every device, those that no entry above names included.
add_test(NAME every-device.check COMMAND samesum_cli check --list 1 --cases 264 --seed 1)
add_test(NAME every-device.check-2 COMMAND samesum_cli check --list 2 --cases 88 --seed 1)
add_test(NAME every-device.check-3 COMMAND samesum_cli check --list 3 --cases 51 --seed 1)
add_test(NAME every-device.check-4 COMMAND samesum_cli check --list 4 --cases 32 --seed 1)
add_test(NAME every-device.check-5 COMMAND samesum_cli check --list 5 --cases 73 --scales 24 --seed 1)
add_test(NAME every-device.check-6 COMMAND samesum_cli check --list 6 --cases 20 --seed 1)
add_test(NAME every-device.check-7 COMMAND samesum_cli check --list 7 --dtype f32 --cases 28 --seed 1)

option(SAMESUM_FUZZER "Link the libFuzzer targets; see scripts/fuzz" OFF)

# Without libFuzzer a target is still compiled, and so linted.
function(add_fuzzer name)
  if(SAMESUM_FUZZER)
    add_executable(fuzz_${name} fuzz/${name}.c ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT fuzz/${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE samesum_cases)
endfunction()

add_fuzzer(descriptors fuzz/accumulator.c)
add_fuzzer(accumulator_file ../common/files/checksum.c)
add_fuzzer(edge_list ../examples/support.c)
