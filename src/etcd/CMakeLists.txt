add_library(etlm_txn STATIC failure.c paging.c txn.c)
target_link_libraries(etlm_txn PUBLIC etlm_base)

add_subdirectory(grpc)

add_library(etlm_schema STATIC scan.c schema_census.c schema_cluster.c schema_file.c
            schema_lock.c schema_roster.c)
target_link_libraries(etlm_schema PUBLIC etlm_cluster etlm_txn)

add_library(etlm_commit STATIC batch_decode.c batch_encode.c committer.c feed.c guard.c purge.c)
target_link_libraries(etlm_commit PUBLIC etlm_schema)
