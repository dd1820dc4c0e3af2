# Seeded cases, their oracle and their runner, for `samesum check` and the tests.
add_library(samesum_cases STATIC
  calls.c
  case.c
  complex_data.c
  digests.c
  draw_indices.c
  draw_layout.c
  draw_lines.c
  draw_matrix.c
  draw_options.c
  draw_shapes.c
  draw_sorted.c
  draw_traps.c
  draw_values.c
  exact_sum.c
  generate_along_axis.c
  generate_compare.c
  generate_dense.c
  generate_points.c
  generate_scatter.c
  generate_sketch.c
  generate_sparse.c
  generate_tables.c
  judge.c
  list.c
  number.c
  operand.c
  operations.c
  oracle_compare.c
  oracle_dense.c
  oracle_extremes.c
  oracle_indices.c
  oracle_matrix.c
  oracle_order.c
  oracle_points.c
  oracle_sketch.c
  oracle_sparse.c
  oracle_sums.c
  oracle_tables.c
  print.c
  routes.c
  sequences.c
  stage.c)
target_include_directories(samesum_cases INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(samesum_cases PUBLIC samesum::samesum m)
set_target_properties(samesum_cases PROPERTIES C_VISIBILITY_PRESET hidden)
