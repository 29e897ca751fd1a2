add_library(transport_backends STATIC client.c grpc_backend.c memory_backend.c)
target_link_libraries(transport_backends PUBLIC etcd_cluster memory_etcd)

etlm_test(transport_conformance THREADED LONG
  SOURCES conformance.c lease_cases.c limit_cases.c txn_cases.c upkeep_cases.c watch_cases.c
  LIBS transport_backends)
etlm_test(transport_differential SOURCES differential.c LIBS transport_backends)
etlm_test(transport_grpc THREADED LONG SOURCES grpc.c LIBS mock_etcd transport_backends)
etlm_test(transport_names THREADED SOURCES names.c LIBS mock_etcd transport_backends)
target_link_options(transport_names_test PRIVATE -Wl,--wrap=getaddrinfo,--wrap=pthread_create)
etlm_test(transport_memory SOURCES memory.c LIBS transport_backends)
