etlm_test(fence THREADED
  SOURCES agent_cases.c dog.c drill_cases.c host_cases.c process_cases.c report_cases.c
    reservation_cases.c rig.c target.c watchdog_cases.c
  LIBS etlm_fence)
target_compile_definitions(fence_test PRIVATE MOCK_PATH="${PROJECT_SOURCE_DIR}/test/ec2/mock_aws.py")

etlm_test(fence_ioctl SOURCES ioctl_test.c LIBS etlm_fence)
target_link_options(fence_ioctl_test PRIVATE
  LINKER:--wrap=open,--defsym=__wrap_open=fake_open
  LINKER:--wrap=ioctl,--defsym=__wrap_ioctl=fake_ioctl)
