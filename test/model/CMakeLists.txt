add_library(memory_etcd STATIC copy.c keyspace.c memory_etcd.c txn_apply.c txn_rules.c)
target_link_libraries(memory_etcd PUBLIC etlm_txn)
