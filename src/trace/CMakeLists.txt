pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.0)

add_library(etlm_tally STATIC histogram.c hot_locks.c tally.c)
target_link_libraries(etlm_tally PUBLIC etlm_bpf_headers etlm_evidence)

add_library(etlm_probes STATIC probes.c)
target_link_libraries(etlm_probes PUBLIC etlm_base etlm_bpf_headers
                      PRIVATE etlm_bpf PkgConfig::LIBBPF)
