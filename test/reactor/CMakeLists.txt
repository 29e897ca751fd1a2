etlm_test(reactor THREADED SOURCES reactor_test.c workload.c
  LIBS etcd_cluster etlm_reactor sim_kernel)

add_executable(patient_etlmd patient_etlmd.c ../scale/daemon.c)
target_link_libraries(patient_etlmd PRIVATE etlmd_main)
target_link_options(patient_etlmd PRIVATE
  LINKER:--wrap=netlink_open,--wrap=reclaim_keep_clear,--wrap=setpriority
  LINKER:--wrap=reactor_open,--wrap=keeper_loop_run)

etlm_test(memory SOURCES memory_test.c workload.c LIBS cli_workspace countdown sim_kernel)
target_compile_definitions(memory_test PRIVATE DAEMON_PATH="$<TARGET_FILE:patient_etlmd>")
add_dependencies(memory_test patient_etlmd)
