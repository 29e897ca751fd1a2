etlm_test(fiber SOURCES fiber_test.c LIBS etlm_base)
