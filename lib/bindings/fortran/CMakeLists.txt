# Joins the modules into one file, with an shl_get for each type and rank.
set(kinds
    "i8|integer(c_int8_t)|SHL_I8, SHL_U8, SHL_BOOL" "i16|integer(c_int16_t)|SHL_I16, SHL_U16"
    "i32|integer(c_int32_t)|SHL_I32, SHL_U32" "i64|integer(c_int64_t)|SHL_I64, SHL_U64"
    "f32|real(c_float)|SHL_F32" "f64|real(c_double)|SHL_F64"
    "c64|complex(c_float_complex)|SHL_C64" "c128|complex(c_double_complex)|SHL_C128")
set(parts types.f90 calls.f90 shardline.f90.in get.f90.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
file(READ types.f90 types)
file(READ calls.f90 calls)
file(READ shardline.f90.in module)
file(READ get.f90.in getter)

set(getters "")
set(specifics "")
foreach(kind ${kinds})
  string(REPLACE "|" ";" kind "${kind}")
  list(POP_FRONT kind name type dtypes)
  set(axes ":")
  foreach(rank RANGE 1 7)
    string(CONFIGURE "${getter}" text @ONLY)
    string(APPEND getters "${text}")
    string(APPEND specifics "        module procedure get_${name}_${rank}\n")
    string(APPEND axes ", :")
  endforeach()
endforeach()

# The module passes on the constants and structs, but not the names of iso_c_binding.
set(public "")
string(REGEX MATCHALL "SHL_[A-Z0-9_]+|shl_[a-z_]+" names "${types}")
list(REMOVE_DUPLICATES names)
foreach(name ${names})
  string(APPEND public "    public :: ${name}\n")
endforeach()

set(source "${PROJECT_BINARY_DIR}/shardline.f90")
file(CONFIGURE OUTPUT ${source} CONTENT "${types}\n${calls}\n${module}" @ONLY)
set(SHARDLINE_FORTRAN_SOURCE ${source} PARENT_SCOPE)
if(NOT SHARDLINE_HAS_FORTRAN)
  return()
endif()

# Static, since compiled Fortran suits only its own compiler's run time.
add_library(shardline_fortran STATIC ${source})
add_library(Shardline::shardline_fortran ALIAS shardline_fortran)
set_target_properties(shardline_fortran PROPERTIES
                      Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/fortran")
target_include_directories(shardline_fortran INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/fortran>)
target_link_libraries(shardline_fortran PUBLIC shardline_mpi $<BUILD_INTERFACE:MPI::MPI_Fortran>)
target_compile_options(shardline_fortran PRIVATE ${SHARDLINE_FORTRAN_WARNINGS})
