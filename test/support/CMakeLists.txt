pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET GLOBAL check)

add_library(check_main STATIC check_main.c)
target_link_libraries(check_main PUBLIC PkgConfig::CHECK)

add_library(etcd_cluster STATIC etcd_cluster.c)
target_link_libraries(etcd_cluster PUBLIC etlm_grpc PkgConfig::CHECK)
target_sources(etcd_cluster INTERFACE grpc_suppressions.c)

pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
add_library(mock_etcd STATIC mock_etcd.c)
target_link_libraries(mock_etcd
  PUBLIC etlm_base etlm_proto PkgConfig::LIBUV PkgConfig::CHECK PRIVATE PkgConfig::NGHTTP2)

add_library(countdown_preload MODULE countdown_preload.c)
target_compile_options(countdown_preload PRIVATE -fno-sanitize=all)
target_link_options(countdown_preload PRIVATE -fno-sanitize=all)

add_library(countdown STATIC countdown.c)
target_link_libraries(countdown PUBLIC sim_base PkgConfig::CHECK)
target_compile_definitions(countdown PRIVATE PRELOAD_PATH="$<TARGET_FILE:countdown_preload>")
add_dependencies(countdown countdown_preload)
