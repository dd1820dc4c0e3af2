samesum_add_objects(samesum_cuda device.c flag.cu launch.c memory.c post.cu streams.c)
set(kernel_targets)
foreach(element IN LISTS samesum_elements)
  samesum_add_kernels(samesum_cuda_${element} ${element} kernels.cu)
  list(APPEND kernel_targets samesum_cuda_${element})
endforeach()

# The kernels need nothing that Ampere added, so Turing's PTX serves sm_80 too, which saves a slow
# pass of the compiler.
if(CMAKE_CUDA_ARCHITECTURES MATCHES "^75-virtual;80-real;(90.*)")
  set(later_architectures ${CMAKE_MATCH_1})
  foreach(target IN LISTS kernel_targets)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${later_architectures}")
    target_compile_options(${target} PRIVATE "--generate-code=arch=compute_75,code=[compute_75,sm_80]")
    target_compile_definitions(${target} PRIVATE SHARES_PTX)
  endforeach()
endif()

# The sum rule: no fused multiply-add, subnormals kept, and exact division and roots.
set(flags -fmad=false -ftz=false -prec-div=true -prec-sqrt=true -Xfatbin=-compress-all)
# With many cores, the build lasts as long as one dtype's kernels, so their architectures overlap.
list(APPEND flags --threads=2)
if(SAMESUM_WERROR)
  list(APPEND flags --Werror=all-warnings)
endif()
foreach(target samesum_cuda ${kernel_targets})
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
endforeach()
