add_library(etlm_mailbox STATIC mailbox.c)
target_link_libraries(etlm_mailbox PUBLIC etlm_base PkgConfig::LIBUV Threads::Threads)

add_library(etlm_reactor STATIC reactor.c worker.c)
target_link_libraries(etlm_reactor PUBLIC etlm_keeper etlm_mailbox etlm_node)

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
add_library(etlm_control STATIC control.c)
target_link_libraries(etlm_control PUBLIC etlm_node PkgConfig::JANSSON PkgConfig::LIBUV)

add_library(etlm_keeper STATIC keeper.c keeper_loop.c reclaim.c)
target_link_libraries(etlm_keeper PUBLIC etlm_grpc)

pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
add_library(etlm_logger STATIC journal.c logger.c)
target_link_libraries(etlm_logger PUBLIC etlm_mailbox PRIVATE PkgConfig::SYSTEMD)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
add_library(etlm_monitor STATIC exporter.c metrics.c notifier.c)
target_link_libraries(etlm_monitor PUBLIC etlm_logger etlm_node
                      PRIVATE PkgConfig::MICROHTTPD PkgConfig::SYSTEMD)

add_library(etlm_voter_notes STATIC voter_notes.c)
target_link_libraries(etlm_voter_notes PUBLIC etlm_config etlm_grpc)

add_library(etlmd_main OBJECT arguments.c main.c)
target_link_libraries(etlmd_main PUBLIC etlm_config etlm_control etlm_fence etlm_informant etlm_kernel
                      etlm_monitor etlm_reactor etlm_voter_notes)
target_link_libraries(etlmd_main PUBLIC etlm_allocator)

add_executable(etlmd)
target_link_libraries(etlmd PRIVATE etlmd_main)
