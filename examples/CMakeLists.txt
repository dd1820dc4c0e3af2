add_library(example_support STATIC edge_list.c support.c)
target_link_libraries(example_support PUBLIC samesum::samesum m)

set(examples message_passing pagerank sketch)
if(SAMESUM_HAS_CUDA)
  list(APPEND examples recommender_graph)
endif()
if(SAMESUM_HAS_OPENCL)
  find_package(OpenCL QUIET) # the library loads OpenCL at run time, but this example links it
endif()
if(OpenCL_FOUND)
  list(APPEND examples own_queue)
endif()

foreach(example IN LISTS examples)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE example_support)
endforeach()

if(SAMESUM_HAS_CUDA)
  target_link_libraries(recommender_graph PRIVATE CUDA::cudart_static)
endif()

if(OpenCL_FOUND)
  target_link_libraries(own_queue PRIVATE OpenCL::OpenCL)
endif()

if(SAMESUM_TESTS)
  add_subdirectory(tests)
endif()
