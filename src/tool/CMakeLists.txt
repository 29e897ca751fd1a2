pkg_check_modules(SMARTCOLS REQUIRED IMPORTED_TARGET smartcols)

add_library(etlm_client STATIC client.c)
target_link_libraries(etlm_client PUBLIC etlm_config etlm_grpc etlm_schema PRIVATE etlm_print)

add_library(etlm_print STATIC print.c text.c)
target_link_libraries(etlm_print PUBLIC etlm_base PkgConfig::JANSSON PRIVATE PkgConfig::SMARTCOLS)

add_library(etlm_inquiry STATIC inquiry.c)
target_link_libraries(etlm_inquiry PUBLIC etlm_base PkgConfig::JANSSON PkgConfig::LIBUV)
