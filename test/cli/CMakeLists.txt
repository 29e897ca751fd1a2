add_library(cli_workspace STATIC real_etcd.c relay.c workspace.c)
target_link_libraries(cli_workspace PUBLIC etcd_cluster etlm_client check_main PkgConfig::JANSSON)
target_compile_definitions(cli_workspace PUBLIC PROGRAMS_PATH="$<TARGET_FILE_DIR:etlm>")
add_dependencies(cli_workspace etlm etlmd)

etlm_test(cli LONG
  SOURCES confirm_cases.c control_cases.c init_cases.c local_daemon.c status_cases.c suite.c
          usage_cases.c
  LIBS cli_workspace etlm_control memory_etcd)

add_executable(kernelless_etlmd kernelless_etlmd.c)
target_link_libraries(kernelless_etlmd PRIVATE etlm_config etlm_control etlm_fence etlm_reactor)

etlm_test(operations
  SOURCES doctor_cases.c drain_cases.c fence_cases.c operations_suite.c peer.c remove_cases.c
  LIBS cli_workspace etlm_exam etlm_inquiry etlm_mount_points)
target_compile_definitions(operations_test PRIVATE DAEMON_PATH="$<TARGET_FILE:kernelless_etlmd>")
add_dependencies(operations_test kernelless_etlmd)
