shardline_module(shl_comm
  SOURCES comm/barrier.c comm/collectives.c comm/files.c comm/group.c comm/launch.c comm/loaders.c
          comm/placement.c comm/roll_call.c comm/scalars.c comm/shards.c comm/signals.c
          comm/states.c comm/steps.c
  USES shl_base MPI::MPI_C)
if(SHARDLINE_HAS_NCCL)
  target_sources(shl_comm PRIVATE comm/gpu_barrier.c comm/nccl_library.c)
  target_include_directories(shl_comm SYSTEM PUBLIC ${NCCL_INCLUDE_DIR})
  target_link_libraries(shl_comm PUBLIC shl_cuda_scope)
else()
  target_sources(shl_comm PRIVATE comm/gpu_barrier_absent.c)
endif()

shardline_shared_library(shardline_mpi shl_comm shl_base $<TARGET_NAME_IF_EXISTS:shl_cuda_scope>)
target_link_libraries(shardline_mpi PUBLIC shardline MPI::MPI_C)

shardline_module(shl_cli
  SOURCES cli/args.c cli/cli.c cli/cmd_doctor.c cli/cmd_info.c cli/cmd_order.c cli/cmd_pack.c
          cli/cmd_run.c cli/cmd_sample.c cli/cmd_stage.c cli/cmd_stats.c cli/cmd_verify.c
          cli/data.c cli/diagnosis.c cli/info_file.c cli/job.c cli/main.c cli/progress.c
          cli/run_images.c cli/run_options.c cli/run_report.c cli/run_state.c cli/sampling.c
          cli/versions.c
  USES shl_comm shl_core PkgConfig::JANSSON)

add_executable(shardline_command)
target_link_libraries(shardline_command PRIVATE shl_cli shl_comm shl_cuda_runtime)
set_target_properties(shardline_command PROPERTIES OUTPUT_NAME shardline LINKER_LANGUAGE C)
