etlm_test(inspect
  SOURCES chain_cases.c command_cases.c contention_cases.c dump_cases.c gather_cases.c rig.c
          suite.c why_cases.c
  LIBS cli_workspace etlm_informant etlm_inspect_parts)
target_compile_definitions(inspect_test PRIVATE DUMPS_PATH="${CMAKE_CURRENT_SOURCE_DIR}/dumps")

etlm_test(informant THREADED SOURCES informant_test.c LIBS etcd_cluster etlm_client etlm_informant)
