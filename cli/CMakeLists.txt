# All but main, which the tests replace.
add_library(samesum_commands STATIC
  check/command.c
  check/pass.c
  check/report.c
  check/runner.c
  check/survey.c
  child.c
  devices.c
  inventory.c
  json.c)
target_link_libraries(samesum_commands PUBLIC samesum_cases)

# The samesum command. The library has the target name, so this one differs from its file's.
add_executable(samesum_cli main.c)
target_link_libraries(samesum_cli PRIVATE samesum_commands)
set_target_properties(samesum_cli PROPERTIES
  OUTPUT_NAME samesum
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_subdirectory(bench)
target_link_libraries(samesum_cli PRIVATE samesum_bench)
