shardline_module(shl_sampler
  SOURCES grouping.c lanes.c order.c permutation.c pool.c sampler.c schedule.c state.c weights.c
  USES shl_base)
target_include_directories(shl_sampler PUBLIC "${PROJECT_SOURCE_DIR}")
