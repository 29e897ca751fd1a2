# Not pkg-config: its list for gRPC is that of a static link, some eighty libraries.
find_library(GRPC_LIBRARY grpc REQUIRED)
find_library(GPR_LIBRARY gpr REQUIRED)
pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET GLOBAL libuv)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(LIBSSL REQUIRED IMPORTED_TARGET libssl libcrypto)

add_library(etlm_grpc STATIC
  access_file.c completions.c core_carrier.c discovery.c endpoints.c lean_carrier.c
  leader.c login.c lookup.c names.c outline.c requests.c rpc.c rpc_client.c stream.c tls.c
  tls_files.c tls_probe.c transport.c watch.c wire.c)
target_link_libraries(etlm_grpc
  PUBLIC etlm_txn PkgConfig::LIBUV
  PRIVATE etlm_config etlm_proto ${GRPC_LIBRARY} ${GPR_LIBRARY} PkgConfig::LIBSSL
          PkgConfig::NGHTTP2 Threads::Threads)
