add_library(etlm_fs_disk STATIC device.c)
target_link_libraries(etlm_fs_disk PUBLIC etlm_fs_format etlm_node)
