add_library(etlm_fs_inspect STATIC nameplate.c search.c)
target_link_libraries(etlm_fs_inspect PUBLIC etlm_evidence etlm_fs_format PRIVATE etlm_inquiry)
