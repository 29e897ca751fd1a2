add_executable(keeper_parent parent.c)
target_link_libraries(keeper_parent PRIVATE etlm_keeper)

etlm_test(keeper SOURCES keeper_test.c LIBS mock_etcd transport_backends)
target_compile_definitions(keeper_test PRIVATE PARENT_PATH="$<TARGET_FILE:keeper_parent>")
add_dependencies(keeper_test keeper_parent)
