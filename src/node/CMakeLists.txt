add_library(etlm_node STATIC batches.c feed.c node.c session.c volume.c)
target_link_libraries(etlm_node PUBLIC etlm_cluster etlm_commit etlm_lock)
