add_executable(check_kernels check_kernels.c)
target_link_libraries(check_kernels PRIVATE shl_core)
shardline_test(kernels unit check_kernels)

# On x86, the NEON kernels are cross-compiled and run under an emulator.
find_program(ARM_COMPILER aarch64-linux-gnu-gcc)
find_program(ARM_EMULATOR qemu-aarch64)
if(SHARDLINE_X86 AND ARM_COMPILER AND ARM_EMULATOR)
  set(lib "${PROJECT_SOURCE_DIR}/lib")
  set(sources base/error.c image/filter.c image/kernels.c image/scalar.c image/arm/neon.c
              image/arm/neon_tiles.c image/tiles/entropy.c image/tiles/header.c image/tiles/pairs.c
              image/tiles/scalar.c)
  list(TRANSFORM sources PREPEND "${lib}/")
  file(GLOB_RECURSE headers "${lib}/*.h")
  add_custom_command(OUTPUT check_kernels_arm
    COMMAND ${ARM_COMPILER} -std=c11 -O3 -static -D_GNU_SOURCE ${SHARDLINE_MATH_FLAGS}
            ${SHARDLINE_WARNINGS} -I${lib} -I${lib}/include ${sources}
            ${CMAKE_CURRENT_SOURCE_DIR}/check_kernels.c -lm -o check_kernels_arm
    DEPENDS check_kernels.c ${sources} ${headers} VERBATIM)
  add_custom_target(arm_kernels ALL DEPENDS check_kernels_arm)
  add_dependencies(unit_tests arm_kernels)
  shardline_test(kernels_on_arm unit ${ARM_EMULATOR} ${CMAKE_CURRENT_BINARY_DIR}/check_kernels_arm)
elseif(SHARDLINE_X86)
  shardline_skipped_test(kernels_on_arm "no aarch64-linux-gnu-gcc and qemu-aarch64")
endif()
