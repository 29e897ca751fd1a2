pkg_check_modules(SMARTCOLS REQUIRED IMPORTED_TARGET smartcols)
pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)

add_library(etlm_client STATIC client.c)
target_link_libraries(etlm_client PUBLIC etlm_grpc etlm_schema)

add_executable(etlm attendance.c backlog.c confirm.c format.c init.c inquiry.c main.c report.c
               status.c survey.c text.c)
target_link_libraries(etlm PRIVATE etlm_client etlm_cluster etlm_config PkgConfig::JANSSON
                      PkgConfig::SMARTCOLS PkgConfig::UUID)
