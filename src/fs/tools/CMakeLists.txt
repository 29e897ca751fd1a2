pkg_check_modules(BLKID REQUIRED IMPORTED_TARGET blkid)
pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)

add_library(etlm_fs_registry STATIC registry.c)
target_link_libraries(etlm_fs_registry PUBLIC etlm_client etlm_config etlm_fs_disk etlm_print)

add_executable(mkfs.etlmfs mkfs.c signatures.c)
target_link_libraries(mkfs.etlmfs PRIVATE etlm_fs_registry PkgConfig::BLKID PkgConfig::UUID)

add_library(etlm_fs_inspection STATIC inspection.c)
target_link_libraries(etlm_fs_inspection PUBLIC etlm_fs_check etlm_fs_registry)

add_executable(fsck.etlmfs fsck.c)
target_link_libraries(fsck.etlmfs PRIVATE etlm_fs_inspection)
