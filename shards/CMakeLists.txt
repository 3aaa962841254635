shardline_module(shl_format
  SOURCES dataset/packed/compression.c dataset/packed/encoding.c dataset/packed/file_hash.c dataset/packed/manifest.c
  USES shl_array)

shardline_module(shl_store
  SOURCES source/page_store.c source/descriptors.c source/read_set.c source/input.c source/cache_quota.c source/store.c
  USES shl_base)

shardline_module(shl_read
  SOURCES dataset/dataset.c dataset/packed/index.c dataset/joined.c dataset/scalars.c dataset/packed/shard_indexes.c
          dataset/packed/shard_values.c dataset/packed/shards.c
  USES shl_format shl_store)

shardline_module(shl_arrays
  SOURCES dataset/chunked/array.c dataset/chunked/boxes.c dataset/chunked/cache.c dataset/chunked/filters.c dataset/chunked/heap.c
          dataset/chunked/pieces.c dataset/chunked/read.c
  USES shl_array shl_store)

shardline_module(shl_hdf5
  SOURCES dataset/hdf5/library/driver.c dataset/hdf5/library/errors.c dataset/hdf5/library/fallback.c dataset/hdf5/library/inventory.c dataset/hdf5/library/library_read.c
          dataset/hdf5/library/links.c dataset/hdf5/library/locate.c dataset/hdf5/library/opened.c dataset/hdf5/library/packing.c dataset/hdf5/library/session.c
          dataset/hdf5/library/virtual.c dataset/hdf5/library/types.c write/hdf5_file.c
  USES shl_arrays shl_image shl_libhdf5)

shardline_module(shl_files
  SOURCES dataset/hdf5/caches.c dataset/hdf5/catalog.c dataset/hdf5/choice.c dataset/hdf5/description.c dataset/hdf5/fields.c
          dataset/hdf5/json.c dataset/hdf5/keys.c dataset/hdf5/listing.c dataset/hdf5/load.c dataset/hdf5/normalise.c dataset/hdf5/numbers.c
          dataset/hdf5/open.c dataset/hdf5/samples.c dataset/hdf5/scan.c
  USES shl_read shl_hdf5 PkgConfig::JANSSON)

shardline_module(shl_feeds SOURCES dataset/feeds/callback.c dataset/feeds/feed.c dataset/feeds/stream.c USES shl_read)

shardline_module(shl_stage SOURCES stage/plan.c stage/folder.c stage/marks.c USES shl_files shl_sampler)

shardline_module(shl_write
  SOURCES write/dump.c write/prepare.c write/shard_file.c write/staging.c write/writer.c
  USES shl_read shl_image shl_hdf5)

shardline_module(shl_pack
  SOURCES pack/archive.c pack/arrays.c pack/choices.c pack/classes.c pack/folders.c pack/members.c
          pack/names.c pack/pack.c pack/sample_list.c pack/source.c pack/values.c pack/webdataset.c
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
