add_library(mock_aws STATIC mock.c)
target_link_libraries(mock_aws PUBLIC PkgConfig::CHECK)
target_compile_definitions(mock_aws PRIVATE MOCK_PATH="${CMAKE_CURRENT_SOURCE_DIR}/mock_aws.py")

etlm_test(ec2 THREADED LONG SOURCES ec2_test.c LIBS etlm_ec2 etlm_fence mock_aws Threads::Threads)

etlm_test(aws SOURCES aws_test.c LIBS cli_workspace etlm_config mock_aws)
target_compile_definitions(aws_test PRIVATE
                           POLICY_PATH="${PROJECT_SOURCE_DIR}/etc/aws/iam-policy.json")
