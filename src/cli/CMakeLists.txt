pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)

add_library(etlm_errand STATIC errand.c)
target_link_libraries(etlm_errand PUBLIC etlm_base PkgConfig::JANSSON)

add_executable(etlm catalogue.c command.c domain.c format.c main.c volume_names.c)
target_link_libraries(etlm PRIVATE etlm_client etlm_cluster etlm_config etlm_fs_disk
                      etlm_fs_inspect etlm_inquiry etlm_print PkgConfig::LIBMOUNT)

add_subdirectory(cloud)
add_subdirectory(health)
add_subdirectory(inspect)
add_subdirectory(operate)
add_subdirectory(setup)
add_subdirectory(trace)
