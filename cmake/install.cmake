# cmake --install: the headers, both libraries, the command, a CMake package and a pkg-config file.
# The installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What the static library needs, as plain flags: a user's project then has nothing more to find,
# whichever languages it enables.
set(static_flags ${OpenMP_C_LIB_NAMES} pthread m ${CMAKE_DL_LIBS})
list(TRANSFORM static_flags PREPEND -l)
if(SAMESUM_HAS_CUDA)
  list(PREPEND static_flags -L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lrt -lstdc++)
endif()
list(REMOVE_DUPLICATES static_flags)
get_target_property(build_links samesum_static INTERFACE_LINK_LIBRARIES)
set_target_properties(samesum_static PROPERTIES
  EXPORT_NAME samesum
  INTERFACE_LINK_LIBRARIES "$<BUILD_INTERFACE:${build_links}>;$<INSTALL_INTERFACE:${static_flags}>")

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(samesum_shared PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
set_target_properties(samesum_shared PROPERTIES
  EXPORT_NAME shared
  LINK_DEPENDS ${exports}
  VERSION 1.${PROJECT_VERSION}
  SOVERSION 1) # it changes whenever a struct does
add_library(samesum::shared ALIAS samesum_shared)

install(DIRECTORY include/samesum TYPE INCLUDE)
install(TARGETS samesum_cli)
install(TARGETS samesum_static samesum_shared EXPORT samesum
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/samesum)
install(EXPORT samesum NAMESPACE samesum:: FILE samesumConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(samesumConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/samesumConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_includes
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " pc_static_flags)
configure_file(${CMAKE_CURRENT_LIST_DIR}/samesum.pc.in samesum.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/samesum.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A sanitized library links only into a sanitized program.
if(SAMESUM_TESTS AND NOT CMAKE_C_FLAGS MATCHES -fsanitize)
  add_test(NAME install COMMAND ${PROJECT_SOURCE_DIR}/tests/install/check-c ${PROJECT_BINARY_DIR})
endif()
