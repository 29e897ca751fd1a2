pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_library(etlm_evidence STATIC evidence.c gather.c glocks.c lock_id.c mounts.c pile.c procfs.c
            question.c vfs_locks.c)
target_link_libraries(etlm_evidence PUBLIC etlm_fence etlm_schema PkgConfig::JANSSON)

add_library(etlm_informant STATIC deputy.c informant.c)
target_link_libraries(etlm_informant PUBLIC etlm_evidence PRIVATE etlm_commit etlm_grpc)
