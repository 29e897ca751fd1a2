pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET GLOBAL check)

add_library(check_main STATIC check_main.c)
target_link_libraries(check_main PUBLIC PkgConfig::CHECK)

add_library(etcd_cluster STATIC etcd_cluster.c)
target_link_libraries(etcd_cluster PUBLIC etlm_grpc PkgConfig::CHECK)
target_sources(etcd_cluster INTERFACE grpc_suppressions.c)
