shardline_module(shl_base
  SOURCES base/bytes.c base/clock.c base/error.c base/file.c base/hash.c base/options.c
          base/pipeline.c base/thread.c
  USES Threads::Threads m)
target_include_directories(shl_base PUBLIC include)
target_include_directories(shl_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# Apart from the rest of base, which libshardline_mpi also holds, so that one library exports it.
shardline_module(shl_version SOURCES base/version.c USES shl_base)

shardline_module(shl_array SOURCES array/dtype.c array/field.c USES shl_base)

shardline_module(shl_image
  SOURCES image/decoder.c image/filter.c image/jpeg.c image/jpeg_encode.c image/kernels.c image/libjpeg.c
          image/mask.c image/options.c image/recipe.c image/renderer.c image/resizer.c
          image/augment/draws.c image/augment/operations.c image/scalar.c image/storage.c
          image/tiles/bands.c image/tiles/code_lengths.c image/tiles/decoder.c
          image/tiles/entropy.c image/tiles/header.c image/tiles/scalar.c image/tiles/transcode.c
  USES shl_array JPEG::JPEG)

if(SHARDLINE_X86)
  target_sources(shl_base PRIVATE base/hash_avx2.c)
  target_sources(shl_image PRIVATE image/x86/avx2.c image/x86/avx2_tiles.c image/x86/avx512.c
                 image/x86/avx512_tiles.c)
  set_source_files_properties(base/hash_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(image/x86/avx2.c image/x86/avx2_tiles.c
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi2;-mf16c")
  set_source_files_properties(image/x86/avx512.c image/x86/avx512_tiles.c PROPERTIES
                              COMPILE_OPTIONS "-mavx512bw;-mavx512vbmi;-mavx512vnni;-mbmi2")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(shl_image PRIVATE image/arm/neon.c image/arm/neon_tiles.c)
endif()

shardline_module(shl_device SOURCES device/device.c device/host.c USES shl_base)
if(SHARDLINE_HAS_CUDA)
  shardline_module(shl_cuda_scope SOURCES device/cuda_scope.c USES shl_base ${CMAKE_DL_LIBS})
  target_include_directories(shl_cuda_scope SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_sources(shl_device PRIVATE device/cuda.c)
  target_link_libraries(shl_device PUBLIC shl_cuda_scope)
else()
  target_sources(shl_device PRIVATE device/cuda_absent.c)
endif()
