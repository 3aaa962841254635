# The command with a toy kind of field and a toy source, for cli/test_toys.py. Each is one file, and
# one line in a copy of the product's own list of kinds, which the linker then takes instead.
add_executable(shardline_with_toys toy_kind.c toy_source.c)
target_link_libraries(shardline_with_toys PRIVATE shl_cli shl_comm shl_cuda_runtime)

function(register folder name)
  set(list "${PROJECT_SOURCE_DIR}/shards/${folder}/kinds.c")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list})
  file(READ ${list} text)
  string(REGEX REPLACE "#define KINDS\\(KIND\\)" "\\0 KIND(${name})" text "${text}")
  file(GENERATE OUTPUT ${folder}_kinds.c CONTENT "${text}")
  target_sources(shardline_with_toys PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${folder}_kinds.c)
endfunction()

register(fields shl_toy_kind)
register(source shl_toy_source)
