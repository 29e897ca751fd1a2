add_library(etlm_fs_format STATIC keys.c label.c records.c room.c)
target_link_libraries(etlm_fs_format PUBLIC etlm_schema)
