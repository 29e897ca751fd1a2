etlm_test(monitor THREADED
  SOURCES arguments_cases.c log_cases.c readiness_cases.c rig.c suite.c
  LIBS cli_workspace etlm_monitor sim_kernel)
