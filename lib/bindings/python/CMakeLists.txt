# The package holds the library within its extension, and needs no MPI.
function(python_extension name folder runtime)
  add_library(${name} MODULE collectives.c lease.c messages.c native.c)
  target_link_libraries(${name} PRIVATE ${SHARDLINE_MODULES} ${runtime} Python::Module)
  shardline_add_table_parts(${name})
  target_compile_definitions(${name} PRIVATE Py_LIMITED_API=0x030A0000)
  target_compile_options(${name} PRIVATE ${SHARDLINE_WARNINGS})
  # Its own calls stay within it, whichever libshardline the process may have loaded.
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                        C_VISIBILITY_PRESET hidden INSTALL_RPATH ""
                        LIBRARY_OUTPUT_DIRECTORY "${folder}/shardline")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" shardline/*.py)
  foreach(source ${sources})
    get_filename_component(parent "${folder}/${source}" DIRECTORY)
    file(MAKE_DIRECTORY "${parent}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${source}" "${folder}/${source}" SYMBOLIC)
  endforeach()
endfunction()

python_extension(shardline_python "${PROJECT_BINARY_DIR}/python" shl_cuda_runtime)
if(SKBUILD)
  install(TARGETS shardline_python DESTINATION shardline COMPONENT python)
elseif(TARGET standins)
  python_extension(simulated_python "${PROJECT_BINARY_DIR}/tests/gpu/simulated/python" standins)
endif()
