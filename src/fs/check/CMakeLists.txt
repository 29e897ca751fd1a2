add_library(etlm_fs_check STATIC blocks.c claim.c inodes.c intake.c names.c tour.c)
target_link_libraries(etlm_fs_check PUBLIC etlm_fs_format)
