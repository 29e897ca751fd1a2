etlm_test(ec2 THREADED SOURCES ec2_test.c LIBS etlm_ec2 Threads::Threads)
target_compile_definitions(ec2_test PRIVATE MOCK_PATH="${CMAKE_CURRENT_SOURCE_DIR}/mock_aws.py")
