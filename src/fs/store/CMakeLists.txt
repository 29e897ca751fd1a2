add_library(etlm_fs_store STATIC batch.c change.c convoy.c pager.c store.c)
target_link_libraries(etlm_fs_store PUBLIC etlm_fs_format etlm_node)
