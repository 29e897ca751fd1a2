add_library(etlm_txn STATIC txn.c)
target_link_libraries(etlm_txn PUBLIC etlm_base)

add_subdirectory(grpc)
