add_executable(lab-agent agent.c)
