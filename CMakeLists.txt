cmake_minimum_required(VERSION 3.22)
project(Shardline VERSION 0.1.0 LANGUAGES C DESCRIPTION "A distributed, sharded data loader")

set(SHARDLINE_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set(SHARDLINE_SANITIZE "" CACHE STRING "Value of -fsanitize, such as address,undefined")
option(SHARDLINE_WERROR "Treat compiler warnings in the product's source as errors" OFF)
option(SHARDLINE_TESTS "Build the tests" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

include(cmake/dependencies.cmake)
include(cmake/modules.cmake)

# Each folder uses only those before it.
add_subdirectory(lib)
add_subdirectory(sampler)
add_subdirectory(shards)
add_subdirectory(mpi_launch)
add_subdirectory(docs/examples)

if(SHARDLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
