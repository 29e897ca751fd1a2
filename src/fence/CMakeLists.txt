pkg_check_modules(LIBMOUNT REQUIRED IMPORTED_TARGET GLOBAL mount)

add_library(etlm_fence STATIC
  disk_io.c disk_key.c disk_report.c disk_visit.c disks.c ec2.c fencer.c files.c host.c outcome.c
  preemptions.c reservation.c reservation_proof.c site.c task.c waiting.c watchdog.c watchdog_io.c
  way_agent.c way_ec2.c way_reservation.c way_watchdog.c withdrawal.c)
target_link_libraries(etlm_fence PUBLIC etlm_config PkgConfig::LIBUV
                      PRIVATE etlm_ec2 PkgConfig::LIBMOUNT Threads::Threads)
