add_library(etlm_fs_space STATIC block_map.c gauge.c pool.c scrub.c search.c space.c upkeep.c)
target_link_libraries(etlm_fs_space PUBLIC etlm_fs_check etlm_fs_store)
