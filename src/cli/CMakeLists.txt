pkg_check_modules(SMARTCOLS REQUIRED IMPORTED_TARGET smartcols)
pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)

add_executable(etlm backlog.c client.c format.c init.c inquiry.c main.c report.c status.c survey.c
               text.c)
target_link_libraries(etlm PRIVATE etlm_cluster etlm_config etlm_grpc etlm_schema
                      PkgConfig::JANSSON PkgConfig::SMARTCOLS PkgConfig::UUID)
