etlm_test(reactor THREADED SOURCES reactor_test.c LIBS etcd_cluster etlm_reactor sim_kernel)
