etlm_test(trace SOURCES histogram_cases.c report_cases.c stage_cases.c suite.c tracee_cases.c
  LIBS etlm_tally etlm_trace_parts)
