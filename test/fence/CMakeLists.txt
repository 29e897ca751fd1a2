etlm_test(fence THREADED
  SOURCES agent_cases.c dog.c drill_cases.c host_cases.c process_cases.c report_cases.c
    reservation_cases.c rig.c target.c watchdog_cases.c
  LIBS etlm_fence)
target_compile_definitions(fence_test PRIVATE MOCK_PATH="${PROJECT_SOURCE_DIR}/test/ec2/mock_aws.py")
