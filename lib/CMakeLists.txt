shardline_module(shl_base
  SOURCES base/bytes.c base/cgroup.c base/clock.c base/crc32c.c base/error.c base/file.c base/hash.c
          base/limits.c base/nearest.c base/options.c base/pipeline.c base/sorted.c base/thread.c
  USES Threads::Threads m)
target_include_directories(shl_base PUBLIC include)
target_include_directories(shl_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})

# Apart from the rest of base, which libshardline_mpi also holds, so that one library exports it.
shardline_module(shl_version SOURCES base/version.c USES shl_base)

shardline_module(shl_array
  SOURCES array/bitshuffle.c array/codecs.c array/convert.c array/dtype.c array/field.c
          array/lines_plain.c array/moments.c array/npy.c array/selector.c
  USES shl_base shl_codecs)

shardline_module(shl_image
  SOURCES image/bitmap.c image/bmp.c image/channels.c image/code_lengths.c image/container.c
          image/decoder.c image/excerpt.c image/filter.c image/index.c image/jpeg.c
          image/jpeg_encode.c image/kernels.c image/libjpeg.c image/mask.c image/options.c
          image/orientation.c image/pnm.c image/recipe.c image/renderer.c image/resizer.c
          image/runs.c image/scalar.c image/scene.c image/sideways.c image/storage.c image/views.c
          image/augment/blur.c image/augment/draws.c image/augment/operations.c image/lossless/decoder.c
          image/tiles/bands.c image/tiles/cut.c image/tiles/decoder.c image/tiles/entropy.c
          image/tiles/header.c image/tiles/pairs.c image/tiles/scalar.c image/tiles/transcode.c
          image/tiles/transform.c
  USES shl_array JPEG::JPEG)
foreach(format gif png tiff webp)
  if(format IN_LIST SHARDLINE_FOUND_CODECS)
    target_sources(shl_image PRIVATE image/${format}.c)
  endif()
endforeach()
if(tiff IN_LIST SHARDLINE_FOUND_CODECS)
  target_sources(shl_image PRIVATE image/tiff_samples.c)
endif()
if(deflate IN_LIST SHARDLINE_FOUND_CODECS)
  target_sources(shl_image PRIVATE image/lossless/deflate.c image/lossless/transcode.c)
else()
  target_sources(shl_image PRIVATE image/lossless/transcode_absent.c)
endif()

shardline_module(shl_media FOLDER media
  SOURCES audio.c clip.c mel.c mel_plain.c recording.c window.c
  USES shl_image)
# Its vectors pass only between functions that are inlined.
set_source_files_properties(media/mel_plain.c PROPERTIES COMPILE_OPTIONS -Wno-psabi)
if(ffmpeg IN_LIST SHARDLINE_FOUND_CODECS)
  file(GLOB sources CONFIGURE_DEPENDS media/ffmpeg/*.c)
  target_sources(shl_media PRIVATE ${sources})
  target_include_directories(shl_media SYSTEM PRIVATE ${FFMPEG_INCLUDE_DIRS})
  target_compile_definitions(shl_media PRIVATE SHL_FFMPEG_FOLDER="${FFMPEG_libavcodec_LIBDIR}")
  target_link_libraries(shl_media PUBLIC ${CMAKE_DL_LIBS})
else()
  target_sources(shl_media PRIVATE media/ffmpeg_absent.c)
endif()

if(SHARDLINE_X86)
  target_sources(shl_media PRIVATE media/mel_avx2.c)
  target_sources(shl_base PRIVATE base/hash_avx2.c)
  target_sources(shl_array PRIVATE array/lines_avx2.c)
  target_sources(shl_image PRIVATE image/x86/avx2.c image/x86/avx2_tiles.c image/x86/avx512.c
                 image/x86/avx512_pairs.c image/x86/avx512_tiles.c)
  set_source_files_properties(base/hash_avx2.c media/mel_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(array/lines_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c")
  set_source_files_properties(image/x86/avx2.c image/x86/avx2_tiles.c
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi2;-mf16c")
  set_source_files_properties(image/x86/avx512.c image/x86/avx512_pairs.c image/x86/avx512_tiles.c
                              PROPERTIES
                              COMPILE_OPTIONS "-mavx512bw;-mavx512vbmi;-mavx512vnni;-mbmi2")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(shl_image PRIVATE image/arm/neon.c image/arm/neon_tiles.c)
endif()

shardline_module(shl_device FOLDER device SOURCES device.c host.c numa.c USES shl_base PkgConfig::HWLOC)

shardline_module(shl_image_gpu SOURCES image/gpu/finish/work_layout.c USES shl_image shl_device)

# Modules see only CUDA's headers. Programs link this, so that tests can link a stand-in instead.
add_library(shl_cuda_runtime INTERFACE)

if(SHARDLINE_HAS_CUDA)
  shardline_module(shl_cuda_scope SOURCES device/cuda_scope.c USES shl_base ${CMAKE_DL_LIBS})
  target_include_directories(shl_cuda_scope SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_sources(shl_device PRIVATE device/cuda.c)
  target_link_libraries(shl_device PUBLIC shl_cuda_scope)
  target_sources(shl_image_gpu PRIVATE image/gpu/finisher.c)

  # It needs nothing of the C++ library, and so is linked as an object into programs in C.
  add_library(shl_kernel OBJECT image/gpu/finish/kernel.cu)
  target_include_directories(shl_kernel PRIVATE . include)
  target_compile_options(shl_kernel PRIVATE -Xfatbin=-compress-all
                         -Xcompiler=-fno-exceptions,-fno-threadsafe-statics,-fvisibility=hidden
                         $<$<BOOL:${SHARDLINE_WERROR}>:-Werror=all-warnings>)
  add_dependencies(shl_cuda_runtime shl_kernel)
  target_link_libraries(shl_cuda_runtime INTERFACE $<TARGET_OBJECTS:shl_kernel> CUDA::cudart_static)
else()
  target_sources(shl_device PRIVATE device/cuda_absent.c)
  target_sources(shl_image_gpu PRIVATE image/gpu/finisher_absent.c)
endif()

if(SHARDLINE_HAS_NVJPEG)
  foreach(name context decoder library pool warm_up)
    target_sources(shl_image_gpu PRIVATE image/gpu/nvjpeg/${name}.c)
  endforeach()
  target_include_directories(shl_image_gpu SYSTEM PUBLIC ${NVJPEG_INCLUDE_DIR})
  set_source_files_properties(image/gpu/nvjpeg/library.c PROPERTIES
                              COMPILE_DEFINITIONS SHL_NVJPEG_FOLDER="${NVJPEG_LIBRARY_DIR}")
else()
  target_sources(shl_image_gpu PRIVATE image/gpu/decoder_absent.c)
endif()

if(SHARDLINE_HAS_CUDA AND NVTX_INCLUDE_DIR)
  target_sources(shl_device PRIVATE device/nvtx.c)
  target_include_directories(shl_device SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
else()
  target_sources(shl_device PRIVATE device/nvtx_absent.c)
endif()
