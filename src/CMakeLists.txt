add_subdirectory(base)
add_subdirectory(etcd)
