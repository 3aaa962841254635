# Finds the libraries. setup.sh installs them on Debian and Ubuntu.
find_package(Threads REQUIRED)
find_package(MPI 3.0 REQUIRED COMPONENTS C)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(JPEG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

set(SHARDLINE_HAS_CUDA OFF)
set(SHARDLINE_HAS_NCCL OFF)
if(SHARDLINE_CUDA STREQUAL "AUTO")
  find_package(CUDAToolkit 11.0 QUIET)
elseif(SHARDLINE_CUDA)
  find_package(CUDAToolkit 11.0 REQUIRED)
endif()
if(SHARDLINE_CUDA AND CUDAToolkit_FOUND)
  set(SHARDLINE_HAS_CUDA ON)
  # NCCL is loaded at run time; the build needs only its header.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME ENV NCCL_ROOT
            PATH_SUFFIXES include)
  if(NCCL_INCLUDE_DIR)
    set(SHARDLINE_HAS_NCCL ON)
  endif()
endif()
message(STATUS "Shardline: CUDA ${SHARDLINE_HAS_CUDA}, NCCL ${SHARDLINE_HAS_NCCL}")

# Modules see only CUDA's headers. Programs link the runtime, so that tests can link a stand-in.
add_library(shl_cuda_runtime INTERFACE)
if(SHARDLINE_HAS_CUDA)
  target_link_libraries(shl_cuda_runtime INTERFACE CUDA::cudart_static)
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(SHARDLINE_X86 ON)
endif()
