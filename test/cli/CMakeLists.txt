add_library(cli_workspace STATIC real_etcd.c relay.c workspace.c)
target_link_libraries(cli_workspace PUBLIC etcd_cluster etlm_client check_main PkgConfig::JANSSON)
target_compile_definitions(cli_workspace PUBLIC PROGRAMS_PATH="$<TARGET_FILE_DIR:etlm>")
add_dependencies(cli_workspace etlm etlmd)

etlm_test(cli
  SOURCES confirm_cases.c control_cases.c init_cases.c local_daemon.c status_cases.c suite.c
          usage_cases.c
  LIBS cli_workspace etlm_control memory_etcd)
