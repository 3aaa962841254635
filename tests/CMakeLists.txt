pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check>=0.15)
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# Open MPI's settings for root and for more ranks than cores; other MPIs need none.
set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,vader OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    PRTE_MCA_hwloc_default_binding_policy=none)

function(shardline_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS ${label} SKIP_RETURN_CODE 77
                       ENVIRONMENT "${environment}")
endfunction()

function(shardline_skipped_test name reason)
  shardline_test(${name} skipped sh -c "echo '${reason}' && exit 77")
endfunction()

add_library(test_support STATIC unit/noise.c unit/pictures.c unit/runner.c unit/support.c)
target_include_directories(test_support PUBLIC unit)
target_link_libraries(test_support PUBLIC shl_core PkgConfig::CHECK)
add_library(test_main OBJECT unit/main.c)
target_link_libraries(test_main PUBLIC test_support)
add_library(test_ranks OBJECT mpi/ranks.c)
target_include_directories(test_ranks PUBLIC mpi)
target_link_libraries(test_ranks PUBLIC test_support shl_comm)

function(unit_test name source)
  add_executable(test_${name} "${PROJECT_SOURCE_DIR}/tests/unit/test_${source}.c")
  target_link_libraries(test_${name} PRIVATE test_main test_support shl_core ${ARGN})
  shardline_test(${name} unit test_${name})
endfunction()

function(mpi_test name)
  add_executable(test_${name} mpi/test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_ranks shl_comm ${ARGN})
  foreach(ranks 1 2 3 4)
    shardline_test(${name}_on_${ranks}_ranks mpi ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}
                   ${ranks} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}_on_${ranks}_ranks PROPERTIES PROCESSORS 2)
  endforeach()
endfunction()

foreach(name convert damage draws feeds files haul image lanes loader order raw_pictures sampler
             shuffle state tiles writer)
  unit_test(${name} ${name} shl_cuda_runtime)
endforeach()
add_library(slow_fs SHARED slow_fs/slow_fs.c)
target_include_directories(slow_fs PUBLIC slow_fs)
target_link_libraries(slow_fs PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(slow_fs PROPERTIES C_VISIBILITY_PRESET default)
foreach(name ahead cache)
  unit_test(${name} ${name} slow_fs shl_cuda_runtime)
endforeach()
unit_test(placement placement shl_comm shl_cuda_runtime)
mpi_test(group shl_cuda_runtime)
mpi_test(host_hdf5 shl_cuda_runtime)
mpi_test(stopping shl_cuda_runtime)
mpi_test(streams shl_cuda_runtime)

add_subdirectory(kernels)

if(SHARDLINE_HAS_CUDA)
  add_subdirectory(standin)
  add_subdirectory(gpu)
  unit_test(cuda_standin cuda standins)
  unit_test(nearness nearness standins)
  target_compile_definitions(test_nearness
                             PRIVATE TOPOLOGY="${CMAKE_CURRENT_SOURCE_DIR}/unit/two_sockets.xml")
  unit_test(feeds_on_cuda_standin feeds standins)
  unit_test(loader_on_cuda_standin loader standins)
  unit_test(raw_pictures_on_cuda_standin raw_pictures standins)
else()
  shardline_skipped_test(cuda_standin "this build has no CUDA")
endif()

if(SHARDLINE_HAS_NCCL)
  mpi_test(nccl standin_nccl standins)
else()
  shardline_skipped_test(nccl_standin "this build has no NCCL")
endif()

foreach(helper apply_operation write_types)
  add_executable(${helper} cli/${helper}.c)
  target_link_libraries(${helper} PRIVATE shl_core)
endforeach()
foreach(bench bare_pread simulate_ranks)
  add_executable(${bench} bench/${bench}.c)
  target_link_libraries(${bench} PRIVATE shl_core shl_cuda_runtime)
endforeach()
add_library(kill_switch MODULE cli/kill_switch.c)
target_link_libraries(kill_switch PRIVATE ${CMAKE_DL_LIBS})
add_library(pretend_nodes MODULE cli/pretend_nodes.c)
target_link_libraries(pretend_nodes PRIVATE MPI::MPI_C)

# The command's tests compare with Pillow and h5py, so they need a Python that has them.
find_program(system_python python3 PATHS /usr/bin NO_DEFAULT_PATH)
foreach(python ${SHARDLINE_PYTHON} ${system_python} python3)
  execute_process(COMMAND ${python} -c "import h5py, netCDF4, PIL, pytest, zstandard" RESULT_VARIABLE missing ERROR_QUIET)
  if(missing EQUAL 0)
    set(test_python ${python})
    break()
  endif()
endforeach()
file(GLOB command_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(file ${command_tests})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ command_ name ${name})
  if(test_python)
    shardline_test(${name} command ${CMAKE_COMMAND} -E env SHARDLINE_BUILD=${PROJECT_BINARY_DIR}
                   SHARDLINE_MPIEXEC=${MPIEXEC_EXECUTABLE} ${test_python} -B -m pytest ${file})
  else()
    shardline_skipped_test(${name} "no Python with the packages that docs/development.md lists")
  endif()
endforeach()

if(test_python)
  shardline_test(slurm slurm ${CMAKE_CURRENT_SOURCE_DIR}/slurm/cluster env
                 SHARDLINE_BUILD=${PROJECT_BINARY_DIR} ${test_python} -B -m pytest
                 ${CMAKE_CURRENT_SOURCE_DIR}/slurm)
else()
  shardline_skipped_test(slurm "no Python with the packages that docs/development.md lists")
endif()
