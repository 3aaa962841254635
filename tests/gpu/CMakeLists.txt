# Each program is built twice: in gpu/bin for a real GPU, and in gpu/simulated for the stand-ins.
add_library(gpu_support STATIC compare.c needs.c)
target_include_directories(gpu_support PUBLIC .)
target_link_libraries(gpu_support PUBLIC test_support)

function(gpu_program name)
  cmake_parse_arguments(ARG "" "" "USES;REAL;SIMULATED" ${ARGN})
  add_library(gpu_${name} OBJECT ${name}.c)
  target_link_libraries(gpu_${name} PUBLIC gpu_support ${ARG_USES})
  add_executable(bin_${name} ${ARG_REAL})
  add_executable(simulated_${name})
  target_link_libraries(bin_${name} PRIVATE gpu_${name} ${ARG_USES} shl_cuda_runtime)
  target_link_libraries(simulated_${name} PRIVATE gpu_${name} ${ARG_USES} ${ARG_SIMULATED} standins)
  foreach(folder bin simulated)
    set_target_properties(${folder}_${name} PROPERTIES OUTPUT_NAME ${name}
                          RUNTIME_OUTPUT_DIRECTORY ${folder})
  endforeach()
endfunction()

function(gpu_test name)
  gpu_program(test_${name} REAL main.c SIMULATED test_main)
  shardline_test(${name}_on_gpu gpu bin_test_${name})
  shardline_test(${name}_on_standins unit simulated_test_${name})
endfunction()

add_executable(simulated_shardline)
target_link_libraries(simulated_shardline PRIVATE shl_cli shl_comm standins)
set_target_properties(simulated_shardline PROPERTIES OUTPUT_NAME shardline
                      RUNTIME_OUTPUT_DIRECTORY simulated)

set(example "${PROJECT_SOURCE_DIR}/docs/examples/own_stream.cu")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example})
file(READ ${example} text)
string(REPLACE "look<<<1, ROWS, 0, stream>>>(" "launch(stream, " text "${text}")
file(CONFIGURE OUTPUT own_stream.inc CONTENT "${text}" @ONLY)
add_executable(simulated_example simulated_example.c)
target_include_directories(simulated_example PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(simulated_example PRIVATE shl_core standins)
set_target_properties(simulated_example PROPERTIES RUNTIME_OUTPUT_DIRECTORY simulated)

gpu_test(copies)
gpu_program(bench_copy)

if(SHARDLINE_HAS_NVJPEG)
  gpu_test(decoding)
  unit_test(gpu_decoder_on_standins gpu_decoder gpu_support standins)
else()
  shardline_skipped_test(decoding_on_standins "this build has no nvJPEG")
endif()

if(SHARDLINE_HAS_NCCL)
  gpu_program(test_barrier USES test_ranks shl_comm)
  shardline_test(barrier_on_gpu gpu bin_test_barrier)
  shardline_test(barrier_on_standins mpi ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2
                 $<TARGET_FILE:simulated_test_barrier>)
endif()
