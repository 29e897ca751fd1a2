add_library(etlm_reactor STATIC logger.c mailbox.c reactor.c worker.c)
target_link_libraries(etlm_reactor PUBLIC etlm_node PkgConfig::LIBUV Threads::Threads)

add_executable(etlmd main.c reclaim.c)
target_link_libraries(etlmd PRIVATE etlm_config etlm_grpc etlm_kernel etlm_reactor)
