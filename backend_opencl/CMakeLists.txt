# The kernels are embedded as text, and built by the device's driver when first needed.
file(GLOB_RECURSE kernel_text CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/common/kernels/*)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
foreach(name kernels probe)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_source.c)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${name}.cl
            -DNAME=${name}_source -DOUTPUT=${output} -P ${embed}
    DEPENDS ${name}.cl prelude.cl nvidia.cl ${kernel_text} ${embed} VERBATIM)
  list(APPEND embedded ${output})
endforeach()

samesum_add_objects(samesum_opencl api.c context.c device.c memory.c program.c ${embedded})
target_include_directories(samesum_opencl SYSTEM PRIVATE ${SAMESUM_OPENCL_HEADERS})
