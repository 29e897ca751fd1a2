add_executable(lab-workload
  age.c churn.c content.c dump.c flocks.c locks.c main.c orphans.c pool.c record.c renames.c run.c
  slots.c spool.c synced.c tree.c turns.c)
target_link_libraries(lab-workload PRIVATE Threads::Threads)
