etlm_test(fence THREADED
  SOURCES agent_cases.c dog.c host_cases.c report_cases.c reservation_cases.c rig.c target.c
    watchdog_cases.c
  LIBS etlm_fence)
