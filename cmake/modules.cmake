# How every module is compiled, and how modules become libraries.

# Products and sums stay separately rounded, so that all instruction sets give the same bits.
set(SHARDLINE_MATH_FLAGS -ffp-contract=off -fno-math-errno -fno-trapping-math)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${SHARDLINE_MATH_FLAGS}>"
                    $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
add_compile_definitions(_GNU_SOURCE SHL_VERSION="${PROJECT_VERSION}")
if(SHARDLINE_SANITIZE)
  set(flags -fsanitize=${SHARDLINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${flags}>")
  add_link_options(-fsanitize=${SHARDLINE_SANITIZE})
endif()

# Tables of operations leave parameters unused, and option tables leave members at zero.
set(SHARDLINE_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wvla -Wformat=2
    -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  set(SHARDLINE_FORTRAN_WARNINGS -std=f2008 -Wall -Wextra $<$<BOOL:${SHARDLINE_WERROR}>:-Werror>)
endif()
if(SHARDLINE_WERROR)
  list(APPEND SHARDLINE_WARNINGS -Werror)
endif()

# A module's headers are included as "folder/name.h", by the modules that name it under USES.
function(shardline_module name)
  cmake_parse_arguments(ARG "" "FOLDER" "SOURCES;USES" ${ARGN})
  if(ARG_FOLDER)
    list(TRANSFORM ARG_SOURCES PREPEND ${ARG_FOLDER}/)
  endif()
  add_library(${name} OBJECT ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_compile_options(${name} PRIVATE ${SHARDLINE_WARNINGS})
endfunction()

function(shardline_publish name)
  add_library(Shardline::${name} ALIAS ${name})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/lib/include>)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
endfunction()

# A shared library for users, which exports the public functions alone.
function(shardline_shared_library name)
  add_library(${name} SHARED)
  shardline_publish(${name})
  target_link_libraries(${name} PRIVATE ${ARGN} shl_cuda_runtime)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

# NAME_static, of the objects of those modules that exist in this build.
function(shardline_static_library name)
  add_library(${name}_static STATIC)
  shardline_publish(${name}_static)
  set_target_properties(${name}_static PROPERTIES OUTPUT_NAME ${name})
  foreach(module ${ARGN})
    if(TARGET ${module})
      target_sources(${name}_static PRIVATE $<TARGET_OBJECTS:${module}>)
    endif()
  endforeach()
endfunction()

# The parts of a table of collectives that MPI's and Python's share. They call no MPI.
function(shardline_add_table_parts target)
  set(sources ranks/roll_call.c ranks/last_words.c mpi_launch/nccl/group_barrier.c)
  if(SHARDLINE_HAS_NCCL)
    list(APPEND sources mpi_launch/nccl/barrier.c mpi_launch/nccl/library.c)
    target_include_directories(${target} SYSTEM PUBLIC ${NCCL_INCLUDE_DIR})
    target_link_libraries(${target} PUBLIC shl_cuda_scope)
  else()
    list(APPEND sources mpi_launch/nccl/barrier_absent.c)
  endif()
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/")
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}"
                             "${PROJECT_SOURCE_DIR}/mpi_launch")
endfunction()
