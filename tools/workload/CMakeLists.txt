add_executable(lab-workload
  churn.c dump.c flocks.c main.c orphans.c pool.c record.c renames.c run.c slots.c synced.c
  tree.c)
target_link_libraries(lab-workload PRIVATE Threads::Threads)
