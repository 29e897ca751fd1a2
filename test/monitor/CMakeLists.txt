etlm_test(monitor THREADED
  SOURCES arguments_cases.c log_cases.c metrics_cases.c readiness_cases.c rig.c suite.c
  LIBS cli_workspace etlm_config etlm_monitor etlm_reactor sim_kernel)
target_compile_definitions(monitor_test PRIVATE SOURCE_PATH="${PROJECT_SOURCE_DIR}")
