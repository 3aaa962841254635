shardline_module(shl_sampler SOURCES permutation.c sampler.c schedule.c USES shl_base)
target_include_directories(shl_sampler PUBLIC "${PROJECT_SOURCE_DIR}")
