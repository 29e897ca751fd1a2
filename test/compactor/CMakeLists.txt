etlm_test(compactor SOURCES compactor_test.c LIBS etlm_compactor memory_etcd)
