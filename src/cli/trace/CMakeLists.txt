add_library(etlm_trace_parts STATIC trace_report.c tracee.c)
target_link_libraries(etlm_trace_parts PUBLIC etlm_inquiry etlm_print)

target_sources(etlm PRIVATE trace.c)
target_link_libraries(etlm PRIVATE etlm_probes etlm_tally etlm_trace_parts)
