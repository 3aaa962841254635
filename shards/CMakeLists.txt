shardline_module(shl_format
  SOURCES format/compression.c format/encoding.c format/file_hash.c format/manifest.c
  USES shl_array)

shardline_module(shl_store
  SOURCES store/cache.c store/descriptors.c store/haul.c store/input.c store/room.c store/store.c
  USES shl_base)

shardline_module(shl_read
  SOURCES read/dataset.c read/index.c read/joined.c read/scalars.c read/shard_indexes.c
          read/shard_values.c read/shards.c
  USES shl_format shl_store)

shardline_module(shl_arrays
  SOURCES arrays/array.c arrays/boxes.c arrays/cache.c arrays/filters.c arrays/heap.c
          arrays/pieces.c arrays/read.c
  USES shl_array shl_store)

shardline_module(shl_hdf5
  SOURCES hdf5/driver.c hdf5/errors.c hdf5/fallback.c hdf5/inventory.c hdf5/library_read.c
          hdf5/links.c hdf5/locate.c hdf5/opened.c hdf5/packing.c hdf5/session.c
          hdf5/sources.c hdf5/types.c hdf5/writing.c
  USES shl_arrays shl_image shl_libhdf5)

shardline_module(shl_files
  SOURCES files/caches.c files/catalog.c files/choice.c files/description.c files/fields.c
          files/json.c files/keys.c files/listing.c files/load.c files/normalise.c files/numbers.c
          files/open.c files/samples.c files/scan.c
  USES shl_read shl_hdf5 PkgConfig::JANSSON)

shardline_module(shl_feeds SOURCES feeds/callback.c feeds/feed.c feeds/stream.c USES shl_read)

shardline_module(shl_stage SOURCES stage/cargo.c stage/depot.c stage/marks.c USES shl_files shl_sampler)

shardline_module(shl_write
  SOURCES write/dump.c write/prepare.c write/shard_file.c write/staging.c write/writer.c
  USES shl_read shl_image shl_hdf5)

shardline_module(shl_pack
  SOURCES pack/archive.c pack/arrays.c pack/choices.c pack/classes.c pack/folders.c pack/members.c
          pack/names.c pack/pack.c pack/roster.c pack/source.c pack/values.c pack/webdataset.c
          pack/list/columns.c pack/list/header.c pack/list/list.c pack/list/table.c
          pack/list/text.c
  USES shl_write shl_sampler)
find_library(ICONV_LIBRARY iconv) # where there is one, as in conda, its header hides the C library's
if(ICONV_LIBRARY)
  target_link_libraries(shl_pack PUBLIC ${ICONV_LIBRARY})
endif()
if(archive IN_LIST SHARDLINE_FOUND_CODECS AND ZLIB_FOUND)
  get_filename_component(folder ${ARCHIVE_LIBRARY} DIRECTORY)
  target_sources(shl_pack PRIVATE pack/libarchive.c pack/unpack.c)
  target_link_libraries(shl_pack PUBLIC ZLIB::ZLIB ${CMAKE_DL_LIBS})
  set_source_files_properties(pack/libarchive.c PROPERTIES
                              COMPILE_DEFINITIONS SHL_ARCHIVE_FOLDER="${folder}")
else()
  target_sources(shl_pack PRIVATE pack/unpack_absent.c)
endif()

shardline_module(shl_loader
  SOURCES loader/ahead.c loader/budget.c loader/deliver.c loader/filler.c loader/handover.c
          loader/info.c loader/jobs.c loader/layout.c loader/legs.c loader/memo.c loader/open.c
          loader/pictures.c loader/plan.c loader/progress.c loader/send.c loader/streams.c
          loader/timing.c loader/workers.c
  USES shl_read shl_feeds shl_image shl_device shl_sampler)

set(modules shl_base shl_version shl_array shl_image shl_device shl_sampler shl_format shl_store
            shl_read shl_arrays shl_hdf5 shl_files shl_feeds shl_write shl_loader)
if(SHARDLINE_HAS_CUDA)
  list(APPEND modules shl_cuda_scope)
endif()
set(SHARDLINE_MODULES ${modules} PARENT_SCOPE)
shardline_shared_library(shardline ${modules})
shardline_static_library(shardline ${modules} shl_kernel)
target_link_libraries(shardline_static INTERFACE ${SHARDLINE_STATIC_NEEDS})

# The same with its insides, for the command and the tests.
add_library(shl_core STATIC)
target_link_libraries(shl_core PUBLIC ${modules} shl_pack shl_stage)
set_target_properties(shl_core PROPERTIES LINKER_LANGUAGE C)
