etlm_test(fs_tools SOURCES tools_test.c LIBS cli_workspace etlm_fs_inspection)
add_dependencies(fs_tools_test fsck.etlmfs mkfs.etlmfs)
