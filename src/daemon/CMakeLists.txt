add_library(etlm_reactor STATIC logger.c mailbox.c reactor.c worker.c)
target_link_libraries(etlm_reactor PUBLIC etlm_node PkgConfig::LIBUV Threads::Threads)

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
add_library(etlm_control STATIC control.c)
target_link_libraries(etlm_control PUBLIC etlm_node PkgConfig::LIBUV PRIVATE PkgConfig::JANSSON)

add_executable(etlmd main.c reclaim.c)
target_link_libraries(etlmd PRIVATE etlm_config etlm_control etlm_grpc etlm_kernel etlm_reactor)
