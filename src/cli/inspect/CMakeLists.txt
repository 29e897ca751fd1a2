# What does no I/O, and the walk along a path.
add_library(etlm_inspect_parts STATIC chain.c chain_graph.c contention.c lookup.c record.c)
target_link_libraries(etlm_inspect_parts PUBLIC etlm_evidence etlm_fs_inspect etlm_print)

target_sources(etlm PRIVATE chain_print.c commands.c hearing.c inquest.c locks.c options.c pathfinder.c scout.c sprint.c
               top.c volumes.c why.c wording.c)
target_link_libraries(etlm PRIVATE etlm_commit etlm_errand etlm_inspect_parts)
