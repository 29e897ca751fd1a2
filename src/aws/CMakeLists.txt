pkg_check_modules(AWS_PLUMBING REQUIRED IMPORTED_TARGET expat jansson libcurl>=7.87)

add_library(etlm_ec2 STATIC
  attempt.c auto_scaling.c credentials.c ec2_client.c http.c metadata.c xml.c)
target_link_libraries(etlm_ec2 PUBLIC etlm_base PRIVATE PkgConfig::AWS_PLUMBING Threads::Threads)
