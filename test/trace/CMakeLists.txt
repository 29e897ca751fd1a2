etlm_test(trace SOURCES histogram_cases.c report_cases.c stage_cases.c suite.c tracee_cases.c
  LIBS etlm_inquiry etlm_print etlm_tally)
