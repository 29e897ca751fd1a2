etlm_test(fuse THREADED LONG
  SOURCES cli_cases.c data_cases.c life_cases.c lock_cases.c memory_cases.c name_cases.c relay.c
          rig.c
  LIBS cli_workspace countdown etlm_fs_format etlm_inquiry)
add_dependencies(fuse_test fsck.etlmfs mkfs.etlmfs mount.etlmfs umount.fuse.etlmfs)

etlm_test(crew THREADED SOURCES crew_test.c LIBS etlm_crew)
etlm_test(waiters SOURCES waiters_test.c LIBS etlm_fs_locks)
