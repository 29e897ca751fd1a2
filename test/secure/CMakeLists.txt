pkg_check_modules(LIBCRYPTO REQUIRED IMPORTED_TARGET libcrypto)

add_library(documented_role STATIC role.c)
target_link_libraries(documented_role PUBLIC etcd_cluster)
target_compile_definitions(documented_role PRIVATE MANUAL_PATH="${PROJECT_SOURCE_DIR}/docs/etcd.md")

etlm_test(secure LONG
  SOURCES command_cases.c discovery_cases.c fixture.c login_cases.c pki.c prefix_cases.c suite.c
          tls_cases.c
  LIBS cli_workspace documented_role etlm_voter_notes mock_etcd transport_backends
       PkgConfig::LIBCRYPTO)
target_link_options(secure_test PRIVATE -Wl,--wrap=getaddrinfo)
