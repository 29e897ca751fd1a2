pkg_check_modules(LIBCRYPTO REQUIRED IMPORTED_TARGET libcrypto)

add_library(etlm_exam STATIC doctor/cluster_checks.c doctor/disk_checks.c doctor/disk_probe.c
            doctor/etcd_checks.c doctor/exam.c doctor/machine_checks.c doctor/superblock.c)
target_link_libraries(etlm_exam PUBLIC etlm_errand etlm_print etlm_schema
                      PRIVATE etlm_evidence PkgConfig::LIBCRYPTO PkgConfig::LIBMOUNT)

target_sources(etlm PRIVATE attendance.c backlog.c commands.c doctor/doctor.c etcd_members.c
               overview.c owners.c report.c status.c stock.c survey.c verdict.c)
target_link_libraries(etlm PRIVATE etlm_evidence etlm_exam)
