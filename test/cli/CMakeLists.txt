etlm_test(cli
  SOURCES confirm_cases.c control_cases.c init_cases.c local_daemon.c real_etcd.c relay.c
          status_cases.c suite.c usage_cases.c workspace.c
  LIBS etcd_cluster etlm_client etlm_control memory_etcd PkgConfig::JANSSON)
target_compile_definitions(cli_test PRIVATE PROGRAMS_PATH="$<TARGET_FILE_DIR:etlm>")
add_dependencies(cli_test etlm etlmd)
