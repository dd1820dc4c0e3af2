add_library(samesum_bench OBJECT cases.c command.c data.c floors.c pool.c report.c run.c timing.c
  add_n.c allclose.c count_sketch.c index_add.c square_sum.c)
target_link_libraries(samesum_bench PUBLIC samesum::samesum samesum_cases OpenMP::OpenMP_C m)

if(SAMESUM_TESTS)
  add_test(NAME cli.bench
    COMMAND ${CMAKE_COMMAND} -DSAMESUM=$<TARGET_FILE:samesum_cli>
      -P ${CMAKE_CURRENT_SOURCE_DIR}/test.cmake)
endif()
