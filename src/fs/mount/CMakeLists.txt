pkg_check_modules(FUSE REQUIRED IMPORTED_TARGET fuse3)
pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)

add_library(etlm_crew STATIC crew.c)
target_link_libraries(etlm_crew PUBLIC etlm_base PkgConfig::LIBUV)

add_library(etlm_fs_locks STATIC link.c locks.c)
target_link_libraries(etlm_fs_locks PUBLIC etlm_node etlm_table PkgConfig::LIBUV)

add_executable(mount.etlmfs
  attachment.c berth.c channel.c host.c kernel_caches.c life.c main.c options.c report.c
  serve_files.c serve_inodes.c serve_locks.c serve_names.c spokesman.c volume.c)
target_compile_definitions(mount.etlmfs PRIVATE FUSE_USE_VERSION=35)
target_link_libraries(mount.etlmfs PRIVATE etlm_allocator
  etlm_control etlm_crew etlm_fence etlm_fs_engine etlm_fs_inspect etlm_fs_locks etlm_fs_registry
  etlm_informant etlm_monitor etlm_reactor etlm_voter_notes PkgConfig::FUSE
  PkgConfig::LIBMOUNT PkgConfig::UUID)

add_executable(umount.fuse.etlmfs umount.c)
target_link_libraries(umount.fuse.etlmfs PRIVATE PkgConfig::LIBMOUNT Threads::Threads)
