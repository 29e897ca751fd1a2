etlm_test(fs_space COMPUTES
  SOURCES arena_cases.c block_map_cases.c repair_cases.c suite.c tour_cases.c LIBS fs_script)
