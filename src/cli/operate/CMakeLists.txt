add_library(etlm_mount_points STATIC mount_points.c users.c)
target_link_libraries(etlm_mount_points PUBLIC etlm_errand etlm_print
                      PRIVATE etlm_evidence PkgConfig::LIBMOUNT)

target_sources(etlm PRIVATE commands.c confirm.c drain.c drill.c fence.c history.c muster.c remove.c
               vigil.c)
target_link_libraries(etlm PRIVATE etlm_mount_points)
