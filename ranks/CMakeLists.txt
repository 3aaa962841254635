# It uses datasets, loaders and writers by their public header, but for the shared cache.
shardline_module(shl_ranks
  SOURCES agreement.c collectives.c epochs.c files.c gather.c group.c loaders.c placement.c
          scalars.c settings.c shards.c sharing.c signals.c states.c statistics.c stopper.c
  USES shl_shared)
target_include_directories(shl_ranks PUBLIC "${PROJECT_SOURCE_DIR}")

target_link_libraries(shardline PRIVATE shl_ranks)
target_sources(shardline_static PRIVATE $<TARGET_OBJECTS:shl_ranks>)
target_link_libraries(shl_core PUBLIC shl_ranks)
set(SHARDLINE_MODULES ${SHARDLINE_MODULES} shl_ranks PARENT_SCOPE)
