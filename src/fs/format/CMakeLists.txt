add_library(etlm_fs_format STATIC keys.c records.c)
target_link_libraries(etlm_fs_format PUBLIC etlm_schema)
