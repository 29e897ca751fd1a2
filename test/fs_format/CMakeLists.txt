etlm_test(fs_format SOURCES records_test.c LIBS etlm_fs_format)
